"""One column of a clinical table, with what cohort.yaml says about it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import pandas as pd

from lymphlake.ingest.cells import AmbiguousNumber, is_missing, squashed
from lymphlake.ingest.clinical.vocabulary import FIELDS, Field, value_key
from lymphlake.ingest.config import ClinicalConfig
from lymphlake.ingest.issues import Issues, Refused, some
from lymphlake.ingest.sheet import Sheet

MAX_ROWS_NAMED = 200


@dataclass
class Column:
    sheet: Sheet
    header: str
    name: str
    """The field that it is read as."""
    config: ClinicalConfig
    issues: Issues
    note: str = ""
    """How it was read, for `lymphlake check`."""

    @property
    def field(self) -> Field:
        return FIELDS[self.name]

    def setting(self, section: dict) -> list:
        """This column's entries in a section of cohort.yaml, which may name the field or the header."""
        return [
            value for key, value in section.items() if squashed(key) in (squashed(self.name), squashed(self.header))
        ]

    @cached_property
    def stated(self) -> dict[str, str]:
        return {value_key(text): value for entry in self.setting(self.config.values) for text, value in entry.items()}

    @cached_property
    def texts(self) -> pd.Series:
        """The cells that are not missing."""
        cells = self.sheet.cells[self.header]
        codes = {value_key(code) for entry in self.setting(self.config.missing) for code in entry}

        def is_present(text: str) -> bool:
            signed = text in ("+", "-") and "+" in cells.to_numpy()
            return value_key(text) not in codes and (signed or value_key(text) in self.stated or not is_missing(text))

        return cells[cells.isin([text for text in cells.unique() if is_present(text)])]

    def map(self, parse: Callable[[str], object]) -> pd.Series:
        """Each cell through `parse`, after cohort.yaml's `values`."""
        try:
            return self.texts.map({t: parse(self.stated.get(value_key(t), t)) for t in self.texts.unique()})
        except AmbiguousNumber as error:
            self.refuse(str(error))

    def refuse(self, cause: str, mend: str = "", row: int | None = None) -> NoReturn:
        """`mend` is a line of cohort.yaml."""
        if mend:
            self.issues.questions.append(mend)
            cause += f" Add to cohort.yaml, under clinical:  {mend}"
        raise Refused(self.sheet.file, cause, row=row, column=self.header)

    def without(self, values: pd.Series, bad: pd.Series, why: str) -> pd.Series:
        """`values` less the `bad` ones, each of which is reported."""
        rows = values.index[bad]
        if len(rows) > MAX_ROWS_NAMED or (len(rows) == len(self.texts) > 1):
            message = (
                f"{len(rows):,} cells, such as {some(self.texts[rows].unique(), 4)}, are left unknown: each {why}."
            )
            self.issues.add("warning", self.sheet.file, message, column=self.header)
        else:
            for row in rows:
                message = f'"{self.texts[row][:40]}" {why}, and is left unknown.'
                self.issues.add("warning", self.sheet.file, message, row, self.header)
        return values[~bad]

    def understood(self, values: pd.Series) -> pd.Series:
        return self.without(values, values.isna(), f"is not understood as {self.name} (see `values` in cohort.yaml)")
