"""Doing only what is stale, on the workers, and committing it as it finishes."""

import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from lymphlake.errors import Refusal
from lymphlake.keys import content_key
from lymphlake.lake.files import is_out_of_space, write_json
from lymphlake.lake.manifest import Unit, UnitId
from lymphlake.lake.store import Lake
from lymphlake.pipeline.settings import LakeSettings
from lymphlake.pipeline.workers import client, keep_freed_memory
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
    is_quick: bool = False
    """It runs in this process, since starting workers would take longer."""


@dataclass
class Done:
    """What a stage did, for the run's log."""

    redone: int = 0
    current: int = 0


def fact_name(*parts: str) -> str:
    return "\n".join(parts)


def facts_under(facts: Mapping[str, str], *parts: str) -> dict[str, str]:
    """The facts whose names start with these parts, by the rest of their names."""
    prefix = fact_name(*parts, "")
    return {name.removeprefix(prefix): value for name, value in facts.items() if name.startswith(prefix)}


def unit_of(at: UnitId, key: str, files: Files, needs: dict[str, str | None]) -> Unit:
    """Each of its files is a fact that later stages can rest on."""
    return Unit(key, files, {fact_name(*at, table): file for table, file in files.items()}, needs)


def parts_folder(root: Path, key: str) -> Path:
    return root / "work" / key


def _outcome(result: Callable[[], Files]) -> Files | BaseException:
    try:
        return result()
    except Exception as error:
        return error


def _watched[Result](task: Callable[[], Result], seconds: float | None, *_parts: None) -> Result:
    """A thread cannot be stopped, so a task that hangs ends its worker, and is then handled as a crash."""
    keep_freed_memory()
    watchdog = threading.Timer(seconds or threading.TIMEOUT_MAX, os._exit, [1])
    watchdog.daemon = True
    watchdog.start()
    try:
        return task()
    finally:
        watchdog.cancel()


def _crashed(result: object) -> bool:
    return type(result).__name__ == "KilledWorker"


def describe(error: BaseException) -> str:
    if isinstance(error, Refusal):
        return str(error)
    if _crashed(error):
        return (
            "crashed its worker or hung, and again when tried alone. It may be damaged, or need more memory or time: "
            "see workers.count and workers.task_minutes in lake.yaml."
        )
    if not isinstance(error, OSError):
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
    on_gpu: bool = False
    on_slides: bool = False
    """Its tasks have a time limit, and their results depend on their keys alone."""
    changed: str = "inputs or settings have changed"
    """Why a unit's key would differ."""

    def stale(self) -> dict[UnitId, Plan]:
        units = self.lake.manifest().units
        return {at: plan for at, plan in self.plans.items() if at not in units or units[at].key != plan.key}

    def unwanted(self) -> list[UnitId]:
        return [at for at in self.lake.manifest().units if self.scope(at) and at not in self.plans]

    def _attempts(self, plans: Mapping[UnitId, Plan]) -> Iterator[tuple[UnitId, Files | BaseException]]:
        from distributed import Future, as_completed

        settings = LakeSettings.of(self.lake).workers
        dask, limit = client(settings, self.lake.root, self.on_gpu), 60 * settings.task_minutes * self.on_slides
        waiting, running = list(plans.items())[::-1], as_completed(loop=dask.loop)
        share: dict[object, tuple[float, UnitId | None]] = {}

        def top_up(submitted: int) -> None:
            """A few units for each worker keep them all busy, without the scheduler holding a whole archive's tasks."""
            for _ in range(min(len(waiting), 4 * max(1, sum(dask.nthreads().values())) - submitted)):
                at, plan = waiting.pop()
                job, options = plan.job(), {"pure": False, "priority": len(waiting)}
                parts: list[Future] = [dask.submit(_watched, part, limit, **options) for part in job.parts]
                last: Future = dask.submit(_watched, job.run, limit, *parts, **options)
                share.update({f.key: (1 / (len(parts) + 1), at if f is last else None) for f in [*parts, last]})
                running.update([*parts, last])

        with progress(self.label, len(plans)) as advance:
            top_up(ended := 0)
            future: Future
            for future in running:
                amount, at = share.pop(future.key)
                advance(amount)
                if future.cancelled():
                    raise Refusal("the Dask scheduler has gone. What was finished is kept, and the next run goes on.")
                if at:
                    ended += 1
                    top_up(len(plans) - len(waiting) - ended)
                    yield at, _outcome(future.result)

    def _memo(self, at: UnitId, plan: Plan) -> Path:
        return self.lake.root / "cache" / "done" / content_key(at, plan.key)

    def _results(self, plans: Mapping[UnitId, Plan]) -> Iterator[tuple[UnitId, Files | BaseException]]:
        """What was done before and not yet freed is taken up again: a slide that went and came back costs nothing.

        Dask blames a crash on every task that the worker held, so each suspect is tried again with nothing beside it.
        """
        new, suspects = {}, []
        for at, plan in plans.items():
            files = json.loads(memo.read_text()) if (memo := self._memo(at, plan)).exists() else None
            if files and all((self.lake.root / file).exists() for file in files.values()):
                yield at, files
            elif plan.is_quick:
                yield at, _outcome(plan.job().run)
            else:
                new[at] = plan
        for at, result in self._attempts(new) if new else ():
            if _crashed(result):
                suspects.append(at)
            else:
                yield at, result
        for at in suspects:
            yield from self._attempts({at: plans[at]})

    def run(self) -> Done:
        """A unit that fails is recorded, and stops no other. A second run of the stage waits, and finds it done."""
        with FileLock(self.lake.root / "cache" / f"{content_key(self.label)}.lock"):
            return self._run()

    def _run(self) -> Done:
        unwanted, stale, finished, committed = self.unwanted(), self.stale(), dict[UnitId, Unit](), time.monotonic()
        try:
            for at, result in self._results(stale):
                key = stale[at].key
                if isinstance(result, BaseException):
                    if is_out_of_space(result):
                        raise result
                    key = key if isinstance(result, Refusal) else RETRY
                    result = self.on_failure(at, describe(result))
                elif self.on_slides:
                    write_json(self._memo(at, stale[at]), result)
                    shutil.rmtree(parts_folder(self.lake.root, key), ignore_errors=True)
                finished[at] = unit_of(at, key, result, stale[at].needs)
                if time.monotonic() - committed > COMMIT_EVERY_S:
                    self.lake.commit(finished)
                    finished, committed = {}, time.monotonic()
        finally:
            self.lake.commit(finished, remove=unwanted)
        return Done(len(stale), len(self.plans) - len(stale))
