"""The three model families. They read views, and nothing else."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import dagster as dg

from lymphlake.assets.context import LakeResource
from lymphlake.assets.imaging import WhichSlides
from lymphlake.assets.previews import markdown_table, materialised, picture, table_metadata, version_of
from lymphlake.assets.stored import stored_key
from lymphlake.errors import Refusal
from lymphlake.keys import content_key
from lymphlake.lake.store import Lake
from lymphlake.pipeline.analyses.expression_quality import plan_checks
from lymphlake.pipeline.analyses.planning import plan_family
from lymphlake.pipeline.work import Work
from lymphlake.report.pictures import as_jpeg, attention_picture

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
    from lymphlake.report.plots import as_png, forest_plot

    query = """
        select concat_ws('  ', analysis, model, endpoint) as name, value, ci_low, ci_high, n_patients, n_events
        from model_metrics
        where fit_id in ? and protocol = 'cross_validated' and metric in ('c_index', 'auroc') and versus is null
        order by endpoint = 'pfs', analysis, model"""
    rows = lake.query(query, [plan.key for plan in work.plans.values()] or [""])
    with lake.connect() as connection:
        shown = table_metadata(connection, "model_metrics", None) | {
            "dagster/row_count": dg.MetadataValue.int(len(rows))
        }
    shown["preview"] = markdown_table(rows.columns, list(rows.head(MAX_PLOTTED).itertuples(index=False)))
    if len(rows):
        shown["plot"] = picture(
            as_png(forest_plot(rows.head(MAX_PLOTTED), "Cross-validated C-index or AUROC, with its 95% interval", 0.5)),
            "png",
        )
    return shown


def _quality(lake: Lake, _: Work) -> dict:
    with lake.connect() as connection:
        return table_metadata(connection, "stored.expression_quality", None)


def _asset(
    key: dg.AssetKey,
    description: str,
    views: list[str],
    plan: Callable[[Lake], Work],
    show: Callable[[Lake, Work], dict],
) -> dg.AssetsDefinition:
    @dg.asset(key=key, group_name="models", deps=[dg.AssetKey(view) for view in views], description=description)
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> dg.MaterializeResult:
        work = plan(opened := lake.open())
        done = work.run()
        version = content_key([unit.files for at, unit in opened.manifest().units.items() if work.scope(at)])
        return materialised(context, key, version, partial(show, opened, work), done)

    return asset


@dg.asset(group_name="results", deps=[dg.AssetKey("tile_attention")])
def attention_maps(context: dg.AssetExecutionContext, lake: LakeResource, config: WhichSlides) -> dg.MaterializeResult:
    """Where the image model looked on each slide, from fits that were not trained on its patients."""
    opened = lake.open()

    def show() -> dict:
        slides = opened.query(
            "select distinct cohort, slide_id from tile_attention where model = 'rr_image' order by all"
        )
        chosen = slides[slides.slide_id.isin(config.slide_ids)] if config.slide_ids else slides.head(config.most)
        shown: dict = {"dagster/row_count": len(slides)}
        for cohort, slide_id in chosen.itertuples(index=False):
            with suppress(Refusal):
                shown[f"{cohort}: {slide_id}"] = picture(as_jpeg(attention_picture(opened, cohort, slide_id)), "jpeg")
        return shown

    return materialised(
        context, context.asset_key, version_of(opened.manifest(), ["tile_attention"], None, config.model_dump()), show
    )


FAMILY_KEYS = [dg.AssetKey(f"{family}_models") for family in FAMILIES]
ASSETS = [
    *(
        _asset(key, description, EVERY_MODEL_READS + views, partial(plan_family, family=family), _headline)
        for key, (family, (description, views)) in zip(FAMILY_KEYS, FAMILIES.items(), strict=True)
    ),
    _asset(
        stored_key("expression_quality"),
        "Outliers, principal components and sex, by sample.",
        ["expression"],
        plan_checks,
        _quality,
    ),
    attention_maps,
]
