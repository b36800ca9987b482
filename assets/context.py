"""What every asset is given: the lake, and a cohort for its partition."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import dagster as dg
from filelock import FileLock, Timeout

from lymphlake.lake.store import Lake

COHORTS = dg.DynamicPartitionsDefinition(name="cohort")


def _run_lock(lake: Lake, run_id: str) -> FileLock:
    return FileLock(lake.root / "cache" / "runs" / run_id)


def is_running(lake: Lake, run_id: str) -> bool:
    try:
        with _run_lock(lake, run_id).acquire(blocking=False):
            return False
    except Timeout:
        return True


def is_unattended(context: dg.AssetExecutionContext) -> bool:
    return bool({"dagster/sensor_name", "dagster/schedule_name"} & context.run.tags.keys())


class LakeResource(dg.ConfigurableResource):
    home: str = ""
    """The lake's folder; by default `$LYMPHLAKE_HOME`, else `./lake`."""

    def open(self) -> Lake:
        return Lake(self.home)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """A run holds two locks, which the system releases however it ends: its own, and a writer's."""
        if context.run is None:
            yield self
            return
        with _run_lock(self.open(), context.run.run_id), self.open().writing():
            yield self
