"""The manifest: the one list of which files make up the lake."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lymphlake.errors import Refusal
from lymphlake.lake.files import write_json

FORMAT = 1


class UnitId(NamedTuple):
    """A piece of work that is redone as a whole: a stage, a cohort or analysis, and a slide or model within it."""

    stage: str
    owner: str
    item: str = ""


@dataclass(frozen=True)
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
        chosen = (at for at, unit in self.units.items() if table in unit.files and owner in (None, at.owner))
        return [self.units[at].files[table] for at in sorted(chosen)]

    def all_files(self) -> set[str]:
        current = {file for unit in self.units.values() for file in unit.files.values()}
        return current.union(*self.history.values())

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
    def load(cls, file: Path) -> Manifest:
        commit, units, history = _parsed(file, file.read_bytes())
        return cls(commit, dict(units), dict(history))

    def save(self, file: Path) -> None:
        units = [{"id": at, **vars(unit)} for at, unit in sorted(self.units.items())]
        stored = {"format": FORMAT, "commit": self.commit, "units": units, "history": self.history}
        write_json(file, stored)


@lru_cache(maxsize=2)
def _parsed(file: Path, content: bytes) -> tuple[int, dict[UnitId, Unit], dict[str, list[str]]]:
    """Remembered by content: planning reads the manifest many times, and 1,000 slides make it megabytes long."""
    try:
        stored = json.loads(content)
        if stored["format"] > FORMAT:
            raise Refusal(
                f"{file.parent}: this lake has format {stored['format']}, and this lymphlake reads up to format "
                f"{FORMAT}. Upgrade lymphlake."
            )
        units = {UnitId(*entry.pop("id")): Unit(**entry) for entry in stored["units"]}
        return stored["commit"], units, stored["history"]
    except (ValueError, KeyError, TypeError) as error:
        raise Refusal(
            f"{file}: is damaged, or is not a lake's manifest ({error}). Restore it from a backup."
        ) from error
