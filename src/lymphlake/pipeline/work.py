"""Doing only what is stale, on the workers, and committing it as it finishes."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from filelock import FileLock

from lymphlake.errors import Refusal
from lymphlake.keys import content_key
from lymphlake.lake.manifest import Unit, UnitId
from lymphlake.lake.store import Lake
from lymphlake.pipeline.settings import LakeSettings
from lymphlake.pipeline.workers import client
from lymphlake.progress import progress

COMMIT_EVERY_S = 10
RETRY = ""
"""The key of a unit that failed for a reason other than its inputs. It matches no plan, so the next run tries again."""

Files = dict[str, str]


@dataclass
class Job:
    """`run` writes files into the lake, once every one of `parts` has run. Only the driver commits them."""

    run: Callable[[], Files]
    parts: Sequence[Callable[[], None]] = ()


@dataclass
class Plan:
    key: str
    job: Callable[[], Job]
    """Called only if the unit is stale."""
    needs: dict[str, str | None] = field(default_factory=dict)


@dataclass
class Done:
    """What a stage did, for the run's log."""

    redone: int = 0
    current: int = 0


def fact_name(*parts: str) -> str:
    return "\n".join(parts)


def _after(run: Callable[[], Files], *_parts: None) -> Files:
    return run()


def _attempts(lake: Lake, label: str, plans: Mapping[UnitId, Plan]) -> Iterator[tuple[UnitId, Files | BaseException]]:
    from distributed import Future, as_completed

    dask = client(LakeSettings.of(lake).workers)
    waiting, running = list(plans.items())[::-1], as_completed(loop=dask.loop)
    share: dict[object, tuple[float, UnitId | None]] = {}

    def submit_next() -> None:
        at, plan = waiting.pop()
        job, priority = plan.job(), len(waiting)
        parts: list[Future] = [dask.submit(part, pure=False, priority=priority) for part in job.parts]
        last: Future = dask.submit(_after, job.run, *parts, pure=False, priority=priority)
        share.update({future.key: (1 / (len(parts) + 1), at if future is last else None) for future in [*parts, last]})
        running.update([*parts, last])

    with progress(label, len(plans)) as advance:
        # A few units for each worker keep them all busy, without the scheduler holding a whole archive's tasks.
        for _ in range(min(len(waiting), 4 * max(1, sum(dask.nthreads().values())))):
            submit_next()
        future: Future
        for future in running:
            amount, at = share.pop(future.key)
            advance(amount)
            if at:
                if waiting:
                    submit_next()
                yield at, future.exception() or future.result()


def _crashed(result: object) -> bool:
    return type(result).__name__ == "KilledWorker"


def _results(lake: Lake, label: str, plans: Mapping[UnitId, Plan]) -> Iterator[tuple[UnitId, Files | BaseException]]:
    """Dask blames a crash on every task that the worker held, so each suspect is tried again with nothing beside it."""
    suspects = []
    for at, result in _attempts(lake, label, plans):
        if _crashed(result):
            suspects.append(at)
        else:
            yield at, result
    for at in suspects:
        yield from _attempts(lake, label, {at: plans[at]})


def describe(error: BaseException) -> str:
    if isinstance(error, Refusal):
        return str(error)
    if _crashed(error):
        return (
            "crashed its worker, and again when tried alone. It may be damaged, or need more memory: "
            "try workers: {count: 1} in lake.yaml."
        )
    logging.getLogger(__name__).error("A task failed unexpectedly.", exc_info=error)
    return f"failed unexpectedly ({type(error).__name__}: {error}). The next run tries again."


@dataclass
class Work:
    """All that a stage should hold: afterwards, the units within `scope` are exactly those planned."""

    lake: Lake
    label: str
    plans: Mapping[UnitId, Plan]
    scope: Callable[[UnitId], bool]
    on_failure: Callable[[UnitId, str], Files]

    def stale(self) -> dict[UnitId, Plan]:
        units = self.lake.manifest().units
        return {at: plan for at, plan in self.plans.items() if at not in units or units[at].key != plan.key}

    def run(self) -> Done:
        """A unit that fails is recorded, and stops no other. A second run of the same stage waits, and finds it
        done.
        """
        with FileLock(self.lake.root / "cache" / f"{content_key(self.label)}.lock"):
            return self._run()

    def _run(self) -> Done:
        unwanted = [at for at in self.lake.manifest().units if self.scope(at) and at not in self.plans]
        stale, finished, committed = self.stale(), dict[UnitId, Unit](), time.monotonic()
        try:
            for at, result in _results(self.lake, self.label, stale) if stale else ():
                key = stale[at].key
                if isinstance(result, BaseException):
                    key = key if isinstance(result, Refusal) else RETRY
                    result = self.on_failure(at, describe(result))
                finished[at] = Unit(
                    key, result, {fact_name(*at, table): file for table, file in result.items()}, stale[at].needs
                )
                if time.monotonic() - committed > COMMIT_EVERY_S:
                    self.lake.commit(finished)
                    finished, committed = {}, time.monotonic()
        finally:
            self.lake.commit(finished, remove=unwanted)
        return Done(len(stale), len(self.plans) - len(stale))
