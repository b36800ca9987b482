"""The stages that work across cohorts, in the order in which they run."""

from collections.abc import Callable
from functools import partial

from lymphlake.lake.store import Lake
from lymphlake.models.catalogue import FAMILIES
from lymphlake.pipeline.analyses.expression_quality import plan_checks
from lymphlake.pipeline.analyses.planning import plan_external, plan_family
from lymphlake.pipeline.work import Work

MODEL_STAGES: dict[str, Callable[[Lake], Work]] = {
    **{f"{family}_models": partial(plan_family, family=family) for family in FAMILIES},
    "expression_quality": plan_checks,
    "external_validation": plan_external,
}
