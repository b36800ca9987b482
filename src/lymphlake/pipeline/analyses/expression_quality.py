"""The stage that checks expression samples, within each cohort and across them all."""

from functools import partial
from pathlib import Path

import pandas as pd

from lymphlake.keys import content_key
from lymphlake.lake.manifest import UnitId
from lymphlake.lake.parquet import store_table
from lymphlake.lake.store import Lake
from lymphlake.models.transcriptome.quality import principal_components, sample_quality
from lymphlake.pipeline.analyses import blocks
from lymphlake.pipeline.analyses.inventory import inventory
from lymphlake.pipeline.analyses.planning import VERSION
from lymphlake.pipeline.work import Files, Job, Plan, Work

STAGE = "expression_quality"


def _check(root: Path, cohorts: list[str]) -> Files:
    with Lake(root).connect() as connection:
        matrices = [blocks.log_expression(connection, cohort) for cohort in cohorts]
        select = (
            "select cohort, patient_id, fsum(value)::float as depth from expression "
            "where is_primary and unit != 'log2' group by all"
        )
        depth = blocks.frame(connection, select, cohorts)
    quality = (
        pd.concat(map(sample_quality, matrices))
        .join(depth)
        .join(principal_components(pd.concat(matrices, join="inner")))
    )
    return store_table(root, STAGE, quality.reset_index())


def plan_checks(lake: Lake) -> Work:
    def on_failure(_: UnitId, error: str) -> Files:
        return store_table(
            lake.root, "data_issues", pd.DataFrame({"severity": ["error"], "message": [f"{STAGE} {error}"]})
        )

    prints = {cohort: inputs["expression"] for cohort, inputs in inventory(lake).items() if "expression" in inputs}
    plan = Plan(content_key(VERSION, prints), partial(Job, partial(_check, lake.root, list(prints))))
    return Work(lake, STAGE, {UnitId(STAGE, ""): plan} if prints else {}, lambda at: at.stage == STAGE, on_failure)
