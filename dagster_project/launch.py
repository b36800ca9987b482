"""Running the job in this process, on the instance that the UI reads."""

import sqlite3
from collections.abc import Sequence

import dagster as dg
from sqlalchemy.exc import DBAPIError

from lymphlake.dagster_project.definitions import definitions
from lymphlake.dagster_project.instance import open_instance
from lymphlake.dagster_project.jobs import JOB_NAME, MODEL_GROUPS
from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_job(lake: Lake, cohorts: Sequence[str], with_models: bool) -> list[str]:
    """One run for each cohort's data, and then one for the models. Returns the errors of any steps that broke."""
    defs = definitions(str(lake.root))
    job, graph, errors = defs.resolve_job_def(JOB_NAME), defs.resolve_asset_graph(), []
    late = dg.AssetSelection.groups(*MODEL_GROUPS).resolve(graph)
    runs = [(cohort, graph.materializable_asset_keys - late) for cohort in cohorts]
    try:
        with open_instance(lake) as instance:
            for cohort, keys in [*runs, *([(None, late)] if with_models else [])]:
                result = job.execute_in_process(
                    QUIET, instance, cohort, raise_on_error=False, asset_selection=sorted(keys)
                )
                failures = (event.step_failure_data.error for event in result.get_step_failure_events())
                errors += [
                    (error.cause or error).message.strip().removeprefix("lymphlake.errors.Refusal: ")
                    for error in failures
                    if error
                ] or ["the run failed; Dagster's UI has its log."] * (not result.success)
    except (DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        raise Refusal(
            f"Dagster cannot record the run ({cause}). Is the disk full? The last commit is whole."
        ) from error
    return list(dict.fromkeys(errors))
