"""The manifest: the one list of which files make up the lake."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lymphlake.errors import Refusal

FORMAT = 1


class UnitId(NamedTuple):
    """A piece of work that is redone as a whole: a stage, a cohort or analysis, and a slide or model within it."""

    stage: str
    owner: str
    item: str = ""


@dataclass
class Unit:
    key: str
    """The content key of everything that the work depended on."""
    files: dict[str, str] = field(default_factory=dict)
    """For each table, a path within the lake."""
    provides: dict[str, str] = field(default_factory=dict)
    """Named facts, such as a slide's content, that other units can be derived from."""
    needs: dict[str, str | None] = field(default_factory=dict)
    """The facts that this unit was derived from; None for one that was absent."""


@dataclass
class Manifest:
    commit: int = 0
    units: dict[UnitId, Unit] = field(default_factory=dict)
    history: dict[str, list[str]] = field(default_factory=dict)
    """Superseded files of the tables that keep their history."""

    def of(self, stage: str, owner: str) -> dict[str, Unit]:
        return {at.item: unit for at, unit in self.units.items() if at[:2] == (stage, owner)}

    def files(self, table: str, owner: str | None = None) -> list[str]:
        chosen = (unit for at, unit in sorted(self.units.items()) if owner in (None, at.owner))
        return [unit.files[table] for unit in chosen if table in unit.files]

    def facts(self) -> dict[str, str]:
        return {name: value for unit in self.units.values() for name, value in unit.provides.items()}

    def drop_outdated(self) -> None:
        """Drops whatever was derived from a fact that has changed, so that views never mix a slide with another's
        nuclei.
        """
        while True:
            facts = self.facts()
            sound = {at: u for at, u in self.units.items() if all(facts.get(n) == v for n, v in u.needs.items())}
            if len(sound) == len(self.units):
                return
            self.units = sound

    @classmethod
    def load(cls, file: Path) -> "Manifest":
        stored = json.loads(file.read_text(encoding="utf-8"))
        if stored["format"] > FORMAT:
            raise Refusal(
                f"{file.parent}: this lake has format {stored['format']}, and this lymphlake reads up to format "
                f"{FORMAT}. Upgrade lymphlake."
            )
        units = {UnitId(*entry.pop("id")): Unit(**entry) for entry in stored["units"]}
        return cls(stored["commit"], units, stored["history"])

    def save(self, file: Path) -> None:
        units = [{"id": at, **vars(unit)} for at, unit in sorted(self.units.items())]
        stored = {"format": FORMAT, "commit": self.commit, "units": units, "history": self.history}
        with scratch_file(file.parent) as scratch:
            scratch.write_text(json.dumps(stored), encoding="utf-8")
            put_in_place(scratch, file)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A name to write under, which no reader looks at and which is gone afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(scratch: Path, file: Path) -> None:
    """After a crash or a power cut, `file` is either as it was or whole."""
    _sync(scratch)
    scratch.replace(file)
    _sync(file.parent)
