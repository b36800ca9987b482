"""Running the job in this process, on the instance that the UI reads."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import dagster as dg
from filelock import FileLock

from lymphlake.assets.context import COHORTS
from lymphlake.dagster_project.definitions import definitions
from lymphlake.dagster_project.jobs import JOB_NAME, MODEL_GROUPS
from lymphlake.lake.store import Lake

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def dagster_home(lake: Lake) -> Path:
    """Its dagster.yaml is written once, and is then the user's to edit."""
    home = lake.root / "dagster"
    if not (home / "dagster.yaml").exists():
        home.mkdir(exist_ok=True)
        shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
    return home


def open_instance(lake: Lake) -> dg.DagsterInstance:
    with FileLock(lake.root / ".dagster.lock"):  # two first runs would both create its databases
        instance = dg.DagsterInstance.from_config(str(dagster_home(lake)))
        instance.get_runs_count()
        instance.all_asset_keys()
        return instance


def run_job(lake: Lake, cohorts: Sequence[str], with_models: bool) -> list[str]:
    """One run for each cohort's data, and then one for the models. Returns the errors of any steps that broke."""
    defs = definitions(str(lake.root))
    job, graph, errors = defs.resolve_job_def(JOB_NAME), defs.resolve_asset_graph(), []
    late = dg.AssetSelection.groups(*MODEL_GROUPS).resolve(graph)
    runs = [(cohort, graph.materializable_asset_keys - late) for cohort in cohorts]
    with open_instance(lake) as instance:
        instance.add_dynamic_partitions(str(COHORTS.name), cohorts)
        for cohort, keys in [*runs, *([(None, late)] if with_models else [])]:
            result = job.execute_in_process(QUIET, instance, cohort, raise_on_error=False, asset_selection=sorted(keys))
            failures = (event.step_failure_data.error for event in result.get_step_failure_events())
            errors += [
                (error.cause or error).message.strip().removeprefix("lymphlake.errors.Refusal: ")
                for error in failures
                if error
            ]
    return list(dict.fromkeys(errors))
