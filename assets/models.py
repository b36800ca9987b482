"""The three model families. They read views, and nothing else."""

from collections.abc import Callable
from functools import partial

import dagster as dg

from lymphlake.assets.context import LakeResource
from lymphlake.assets.previews import markdown_table, materialised, picture, table_metadata
from lymphlake.assets.stored import stored_key
from lymphlake.keys import content_key
from lymphlake.lake.store import Lake
from lymphlake.pipeline.analyses.stages import MODEL_STAGES
from lymphlake.pipeline.work import Work

EVERY_MODEL_READS = ["model_inputs", "outcomes", "clinical_predictors", "shared_patients"]
FAMILIES = {
    "survival": (
        "Cox models on the IPI, clinical data and every feature set.",
        ["features", "mutation_status", "patient_batches"],
    ),
    "relapse": ("The forest, gated attention over tiles, and their fusion.", ["features", "tile_embeddings"]),
    "expression": ("Naive-Bayes survival groups, and Cox models on gene ranks.", ["expression", "mutation_status"]),
}
MAX_PLOTTED = 60


def _headline(lake: Lake, work: Work) -> dict:
    from lymphlake.report.plots import drawn, forest_plot

    query = """
        select concat_ws('  ', analysis, model, endpoint, 'on ' || nullif(eval_cohort, analysis)) as name,
            value, ci_low, ci_high, n_patients, n_events
        from model_metrics
        where fit_id in ? and protocol in ('cross_validated', 'external') and metric in ('c_index', 'auroc')
            and versus is null
        order by endpoint = 'pfs', analysis, eval_cohort, model"""
    rows = lake.query(query, [plan.key for plan in work.plans.values()] or [""])
    with lake.connect() as connection:
        shown = table_metadata(connection, "model_metrics", None) | {
            "dagster/row_count": dg.MetadataValue.int(len(rows))
        }
    shown["preview"] = markdown_table(rows.columns, list(rows.head(MAX_PLOTTED).itertuples(index=False)))
    if len(rows):
        plot = partial(forest_plot, axis_label="Held-out C-index or AUROC, with its 95% interval", no_effect=0.5)
        shown["plot"] = picture(drawn(plot, rows.head(MAX_PLOTTED), "png"), "png")
    return shown


def _quality(lake: Lake, _: Work) -> dict:
    with lake.connect() as connection:
        return table_metadata(connection, "stored.expression_quality", None)


def _asset(
    key: dg.AssetKey,
    description: str,
    views: list[str],
    show: Callable[[Lake, Work], dict],
) -> dg.AssetsDefinition:
    @dg.asset(key=key, group_name="models", deps=[dg.AssetKey(view) for view in views], description=description)
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> dg.MaterializeResult:
        work = MODEL_STAGES[key.path[-1]](opened := lake.open())
        done = work.run()
        version = content_key([unit.files for at, unit in opened.manifest().units.items() if work.scope(at)])
        return materialised(context, key, version, partial(show, opened, work), done)

    return asset


FAMILY_KEYS = [dg.AssetKey(f"{family}_models") for family in FAMILIES]
EXTERNAL_KEY = dg.AssetKey("external_validation")
ASSETS = [
    *(
        _asset(key, description, EVERY_MODEL_READS + views, _headline)
        for key, (description, views) in zip(FAMILY_KEYS, FAMILIES.values(), strict=True)
    ),
    _asset(
        EXTERNAL_KEY,
        "Each frozen model, fitted here or imported, on every other cohort that has its inputs.",
        [*EVERY_MODEL_READS, "features", *(key.path[-1] for key in FAMILY_KEYS)],
        _headline,
    ),
    _asset(
        stored_key("expression_quality"), "Outliers, principal components and sex, by sample.", ["expression"], _quality
    ),
]
