"""The lake's Dagster instance: opening it, clearing up after a killed run, and erasing what it remembers."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import dagster as dg
from filelock import FileLock

from lymphlake.assets.context import COHORTS, is_running
from lymphlake.lake.files import replacing
from lymphlake.lake.store import Lake
from lymphlake.pipeline import inbox

DEAD_AFTER_S = 90
"""A run that has held no lock for this long is not merely starting or ending."""
IN_PROGRESS = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def dagster_home(lake: Lake) -> Path:
    """Its dagster.yaml is written once, and is then the user's to edit."""
    if not (file := lake.root / "dagster" / "dagster.yaml").exists():
        with replacing(file) as scratch:
            shutil.copyfile(Path(__file__).with_name("dagster.yaml"), scratch)
    return file.parent


def open_instance(lake: Lake) -> dg.DagsterInstance:
    """With a partition for each cohort in the inbox."""
    with FileLock(lake.root / ".dagster.lock"):  # two first runs would both create its databases
        unfinished = (home := dagster_home(lake)) / "being-created"
        if unfinished.exists() or not (home / "history").exists():  # Dagster cannot mend tables that are half made
            unfinished.touch()
            for folder in ("history", "schedules"):
                shutil.rmtree(home / folder, ignore_errors=True)
        instance = dg.DagsterInstance.from_config(str(home))
        instance.get_runs_count()
        instance.all_instigator_state()
        instance.add_dynamic_partitions(str(COHORTS.name), inbox.cohorts(lake))
        unfinished.unlink(missing_ok=True)
        return instance


def fail_dead_runs(instance: dg.DagsterInstance, lake: Lake, silent_since: dict[str, float]) -> list[dg.DagsterRun]:
    """A killed run would hold the queue's one place for ever. `silent_since` is kept from call to call."""
    silent = [run for run in instance.get_runs(dg.RunsFilter(statuses=IN_PROGRESS)) if not is_running(lake, run.run_id)]
    since = {run.run_id: silent_since.get(run.run_id, time.time()) for run in silent}
    silent_since.clear()
    silent_since.update(since)
    dead = [run for run in silent if time.time() - since[run.run_id] >= DEAD_AFTER_S]
    for run in dead:
        instance.report_run_failed(run, "The run's process has gone. What it had finished is kept.")
    return dead


def erase_history(lake: Lake) -> None:
    """Any run may have previewed any patient, so all go. Queued runs stay: they have shown nothing yet."""
    with open_instance(lake) as instance:
        for run in instance.get_runs():
            if run.status not in (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING):
                instance.delete_run(run.run_id)
        instance.event_log_storage.wipe()
        for name in set(instance.get_dynamic_partitions(str(COHORTS.name))) - set(inbox.cohorts(lake)):
            instance.delete_dynamic_partition(str(COHORTS.name), name)
        instance.add_dynamic_partitions(str(COHORTS.name), inbox.cohorts(lake))
    shutil.rmtree(dagster_home(lake) / "storage", ignore_errors=True)
    for file in dagster_home(lake).rglob("*.db"):  # SQLite leaves deleted rows in its free pages and in its log
        with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as database:
            database.executescript("vacuum; pragma wal_checkpoint(truncate)")
