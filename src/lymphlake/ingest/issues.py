"""What readers have to say about a cohort's files."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.lake.files import is_out_of_space


class Issue(NamedTuple):
    severity: str
    file: str | None
    row: int | None
    column: str | None
    message: str

    def __str__(self) -> str:
        place = [self.file, self.row and f"row {self.row}", self.column and f'column "{self.column}"']
        where = ", ".join(str(part) for part in place if part)
        return f"{where}: {self.message}" if where else self.message


class Refused(Refusal):
    """A refusal that knows its place in a file."""

    def __init__(self, file: str, message: str, *, row: int | None = None, column: str | None = None) -> None:
        self.issue = Issue("error", file, row, column, message)
        super().__init__(str(self.issue))


class Reading(NamedTuple):
    """How one column was understood."""

    file: str
    column: str
    field: str
    note: str = ""


@dataclass
class Issues:
    found: list[Issue] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """Lines of cohort.yaml's `clinical` section that the user has to confirm."""
    may_pass: bool = False
    """A file could not be read for a reason other than its content, so the next run should try again."""

    def add(
        self, severity: str, file: str | None, message: str, row: int | None = None, column: str | None = None
    ) -> None:
        self.found.append(Issue(severity, file, None if row is None else int(row), column, message))

    @property
    def has_errors(self) -> bool:
        return any(issue.severity == "error" for issue in self.found)

    @contextmanager
    def catching(self, file: str | None = None) -> Iterator[None]:
        """Records a refusal within the block as an error, and goes on after it."""
        try:
            yield
        except Refused as refusal:
            self.found.append(refusal.issue)
        except Refusal as refusal:
            self.add("error", file, str(refusal))
        except OSError as error:
            if is_out_of_space(error):
                raise
            self.may_pass = True
            self.add("error", file, f"cannot be read ({error.strerror or error}). Copy it again.")
        except Exception as error:  # even a fault of ours must cost one file, and not the run
            logging.getLogger(__name__).exception("A reader failed unexpectedly.")
            self.may_pass = True
            self.add(
                "error", file, f"failed unexpectedly ({type(error).__name__}: {str(error)[:200]}). Please report it."
            )

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(dict.fromkeys(self.found)), columns=list(Issue._fields))


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few of `items`, for a message."""
    texts = [str(item)[:40] for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
