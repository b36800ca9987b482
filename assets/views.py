"""One asset for each file in sql/, wired by what its SQL reads. Views are always live: these show and check them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import dagster as dg

from lymphlake.assets import imaging, ingest, models
from lymphlake.assets.context import COHORTS, LakeResource
from lymphlake.assets.previews import markdown_table, materialised, table_metadata
from lymphlake.assets.stored import stored_key
from lymphlake.keys import content_key
from lymphlake.lake.catalog import description, reads, view_sources
from lymphlake.lake.tables import results
from lymphlake.pipeline.inbox import note_finished

SOURCES = view_sources()
RESULT_TABLES = {table.name for table in results.TABLES}
STAGE_KEYS = [stored_key(table) for table in ("cohorts", *ingest.KIND_OF_TABLE, "slides", "regions", *imaging.AFTER)]
WRITERS: dict[str, Sequence[dg.AssetKey]] = {
    "clinical_other": [stored_key("clinical")],
    "clinical_samples": [stored_key("clinical")],
    "samples": [stored_key("expression"), stored_key("variants")],
    **dict.fromkeys(("stains", "counterstains"), (stored_key("tiles"),)),
    **dict.fromkeys(("core_regions", "tma_orientations"), (stored_key("scan_cores"),)),
    "ihc_markers": [stored_key("cohorts")],
    "expression_quality": [stored_key("expression_quality")],
    **dict.fromkeys(("data_issues", "sources", "slide_failures"), STAGE_KEYS),
}
"""The assets that write a stored table, where it is not one of the table's own name."""

CHECKED = {
    "data_issues": 'select severity, file, row, "column", message from data_issues where cohort = ? order by all',
    "slide_quality": "select slide_id, concerns from slide_quality where cohort = ? order by all",
}
# A check: its view, its severity, and which of those rows fail it.
CHECKS = {
    "nothing_was_refused": ("data_issues", dg.AssetCheckSeverity.ERROR, "severity == 'error'"),
    "no_row_needs_a_look": ("data_issues", dg.AssetCheckSeverity.WARN, "severity == 'warning'"),
    "slides_are_plausible": ("slide_quality", dg.AssetCheckSeverity.WARN, "concerns.notna()"),
}
MAX_SLIDES_PREVIEWED = 300
"""Past this, a view of every slide shows only its schema, so that one new slide does not cost a scan of them all."""
MAX_ROWS_SHOWN = 500


def _own_tables(view: str) -> set[str]:
    return {
        name.removeprefix("stored.").removesuffix("_history")
        for name in reads(SOURCES[view])
        if name.startswith("stored.")
    }


@cache
def _all_tables(view: str) -> frozenset[str]:
    return frozenset(_own_tables(view).union(*map(_all_tables, reads(SOURCES[view]) & SOURCES.keys())))


RESULT_VIEWS = {view for view in SOURCES if _own_tables(view) & RESULT_TABLES} | {"roc_curves"}


def _spec(view: str, group: str) -> dg.AssetSpec:
    writers = (
        WRITERS.get(t) or ([*models.FAMILY_KEYS, models.EXTERNAL_KEY] if t in RESULT_TABLES else [stored_key(t)])
        for t in _own_tables(view)
    )
    # data_issues also shows what the expression checks find later. As an edge, that would put results before data.
    upstream = reads(SOURCES[view]) & SOURCES.keys() - (set() if view in RESULT_VIEWS else RESULT_VIEWS)
    deps = {key for keys in writers for key in keys} | {dg.AssetKey(name) for name in upstream}
    sql = f"{description(SOURCES[view])}\n\n```sql\n{SOURCES[view]}```"
    return dg.AssetSpec(view, deps=sorted(deps), description=sql, group_name=group, kinds={"duckdb"}, skippable=True)


def _show(
    context: dg.AssetExecutionContext, lake: LakeResource, cohort: str | None
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    files_of = cache(partial(lake.open().manifest().files, owner=cohort))

    def shown(view: str) -> dg.MaterializeResult:
        files = [files_of(table) for table in sorted(_all_tables(view))]
        is_small = cohort is None or max(map(len, files)) <= MAX_SLIDES_PREVIEWED

        def show() -> dict:
            with connection.cursor() as own:
                own.sql("use lake")
                return table_metadata(own, view, cohort, is_small)

        return materialised(context, dg.AssetKey(view), content_key(files, SOURCES[view]), show)

    with lake.open().connect() as connection, ThreadPoolExecutor(2) as pool:  # planning a view takes one core
        yield from pool.map(shown, [view for view in SOURCES if dg.AssetKey(view) in context.selected_asset_keys])
        rows_of = cache(lambda query: connection.execute(query, [cohort]).df())
        for check in context.selected_asset_check_keys:
            view, severity, failing = CHECKS[check.name]
            rows = rows_of(CHECKED[view]).query(failing).astype(object)
            listed = list(rows.where(rows.notna(), None).head(MAX_ROWS_SHOWN).itertuples(index=False))
            metadata: dict = {"failing rows": len(rows), "rows": markdown_table(rows.columns, listed, most=400)}
            yield dg.AssetCheckResult(
                passed=rows.empty,
                asset_key=check.asset_key,
                check_name=check.name,
                severity=severity,
                metadata=metadata,
            )


@dg.multi_asset(
    specs=[_spec(view, "views") for view in SOURCES if view not in RESULT_VIEWS],
    check_specs=[dg.AssetCheckSpec(name, asset=view) for name, (view, *_) in CHECKS.items()],
    partitions_def=COHORTS,
    can_subset=True,
)
def cohort_views(
    context: dg.AssetExecutionContext, lake: LakeResource
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    yield from _show(context, lake, context.partition_key)
    if context.run.asset_selection is None or set(STAGE_KEYS) <= set(context.run.asset_selection):
        note_finished(lake.open(), context.partition_key)


@dg.multi_asset(specs=[_spec(view, "results") for view in sorted(RESULT_VIEWS)], can_subset=True)
def result_views(
    context: dg.AssetExecutionContext, lake: LakeResource
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    yield from _show(context, lake, None)


ASSETS = [cohort_views, result_views]
