"""The shape that all per-cohort assets share: run a stage, then show its table."""

from collections.abc import Callable, Sequence

import dagster as dg

from lymphlake.assets.context import COHORTS, LakeResource, is_unattended
from lymphlake.assets.previews import materialised, table_metadata, version_of
from lymphlake.lake.tables import TABLES
from lymphlake.pipeline.work import Done

FILES = dg.AssetSpec(
    "cohort_files",
    description=(
        "A cohort's folder in the lake's inbox: slides, annotations, and clinical, expression and mutation tables."
    ),
    group_name="files",
    partitions_def=COHORTS,
)


def stored_key(table: str) -> dg.AssetKey:
    return dg.AssetKey(["stored", table])


def cohort_asset(
    table: str, group: str, after: Sequence[dg.AssetKey], stage: Callable[..., Done], waits: bool = False
) -> dg.AssetsDefinition:
    """A stage that `waits` is told when nobody asked for the run, so that it can leave files that are arriving."""

    @dg.asset(
        key=stored_key(table),
        group_name=group,
        deps=after,
        partitions_def=COHORTS,
        description=TABLES[table].description,
        kinds={"parquet"},
    )
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> dg.MaterializeResult:
        opened, cohort = lake.open(), context.partition_key
        done = stage(opened, cohort, **({"unattended": is_unattended(context)} if waits else {}))

        def show() -> dict:
            with opened.connect() as connection:
                return table_metadata(connection, f"stored.{table}", cohort)

        return materialised(context, context.asset_key, version_of(opened.manifest(), [table], cohort), show, done)

    return asset
