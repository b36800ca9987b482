"""Finding the table within a file: its header among the titles, and its rows among the notes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd

from lymphlake.ingest.cells import PLAIN, AmbiguousNumber, Notation, is_missing, squashed
from lymphlake.ingest.issues import Issues, Refused, some
from lymphlake.ingest.text import HEAD_ROWS, TableFile

MAX_COLUMNS = 10_000
SUMMARY_ROW = re.compile(r"(grand |sub)?totals?|sum|mean|average|median|count", re.I)


@dataclass
class Sheet:
    file: str
    cells: pd.DataFrame
    """Text, indexed by the row's number in the file."""
    notation: Notation
    preamble: Sequence[list[str]] = ()

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, in any case and punctuation."""
        columns = {squashed(column): column for column in reversed(self.cells.columns)}
        exact = {name: name for name in names if name in self.cells}
        return next((exact.get(name) or columns[squashed(name)] for name in names if squashed(name) in columns), None)

    def need(self, *names: str) -> str:
        if (column := self.find(*names)) is None:
            raise Refused(self.file, f'has no column "{names[0]}". It has {some(self.cells.columns, 12)}.')
        return column

    def numbers(self, column: str) -> pd.Series:
        """NaN where a cell is not a number."""
        try:
            return self.cells[column].map({text: self.notation.number(text) for text in self.cells[column].unique()})
        except AmbiguousNumber as error:
            raise Refused(self.file, str(error), column=column) from error

    def strict_numbers(self, column: str) -> pd.Series:
        """NaN only where a cell says that it is missing."""
        values = self.numbers(column).astype(float)
        for row, text in self.cells[column][values.isna()].drop_duplicates().items():
            if not is_missing(text):
                raise Refused(self.file, f'"{text[:40]}" is not a number. Correct or empty it.', row=row, column=column)
        return values


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def is_remark(row: list[str]) -> bool:
    return not row or row[0].startswith(("#", "!"))


def find_header(head: Sequence[list[str]], known: Callable[[str], bool] | None = None) -> int | None:
    """The first of the rows with most `known` names; failing that, the first that is about as wide as the table."""
    candidates = [at for at, row in enumerate(head[:-1] or head) if not is_remark(row)]
    if not candidates:
        return None
    if known:
        counts = [sum(map(known, set(head[at]))) for at in candidates[:50]]
        if max(counts) >= 2:
            return candidates[int(np.argmax(counts))]
    usual = Counter(_filled(head[at]) for at in candidates[len(candidates) // 2 :]).most_common(1)[0][0]
    wide = [at for at in candidates if _filled(head[at]) >= max(min(usual, 2), min(0.75 * usual, usual - 1))]
    for at, below in pairwise(wide):  # a row that is a little short is a title too, if a full one of names follows it
        if _filled(head[at]) >= _filled(head[below]) or any(
            PLAIN.fullmatch(cell.replace(",", ".")) for cell in head[below][1:]
        ):
            return at
    return wide[0]


def _column_names(file: TableFile, header: list[str], body: dict[int, list[str]], issues: Issues) -> list[str]:
    """One distinct name for each cell of the widest row."""
    longer = [number for number, row in body.items() if len(row) > len(header)]
    if file.is_delimited and longer:
        if len(longer) > len(body) / 2 and max(map(len, body.values())) == len(header) + 1:
            return _column_names(file, ["", *header], body, issues)  # R writes no name over its row names
        message = (
            "has more cells than the header, so its values may be in the wrong columns. "
            "Quote cells that hold the separator."
        )
        raise Refused(file.label, message, row=longer[0])
    names: list[str] = []
    for at in range(max([len(header), *map(len, body.values())])):
        name = " ".join(header[at].split()) if at < len(header) else ""
        names.append(name or f"column {at + 1}")
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            names[at] = f"{name} [{'+' * (seen[name] - 1)}]"
            issues.add("warning", file.label, "the header has this name more than once.", column=name)
    return names


def _is_note(row: list[str], width: int, ids_have_spaces: bool) -> bool:
    first = next(cell for cell in row if cell)
    is_prose = " " in first and (first.count(" ") > 2 or not ids_have_spaces)
    is_sparse = _filled(row) <= max(1, (width - 1) // 2)
    return bool(SUMMARY_ROW.fullmatch(first.rstrip(":"))) or (is_sparse and (is_prose or first[0] in "#*!†`"))


def read_sheet(
    file: TableFile, issues: Issues, known: Callable[[str], bool] | None = None, decimal: str | None = None
) -> Sheet:
    rows = file.rows()
    head = list(islice(rows, HEAD_ROWS))
    if (start := find_header(head, known)) is None:
        raise Refused(file.label, "is empty.")
    header = head[start]
    if len(header) > MAX_COLUMNS:
        raise Refused(file.label, f"has {len(header):,} columns, over the limit of {MAX_COLUMNS:,}.")
    body = {number: row for number, row in enumerate(chain(head[start + 1 :], rows), start + 2) if row}

    spaced = np.mean([" " in row[0] for row in islice(body.values(), 100)] or [False]) > 0.5
    skipped = {n: "repeats the header" for n, row in body.items() if row == header}
    skipped |= {n: "is a note or a summary" for n, row in body.items() if _is_note(row, len(header), bool(spaced))}
    for number, why in skipped.items():
        issues.add("info", file.label, f"{why}, and is not read.", number)
        del body[number]
    names = _column_names(file, header, body, issues)
    cells = pd.DataFrame(
        [row + [""] * (len(names) - len(row)) for row in body.values()], list(body), names, dtype=object
    )
    unnamed_and_empty = [name for name in names if re.fullmatch(r"column \d+", name) and not cells[name].any()]
    sample = {cell for row in islice(body.values(), 5000) for cell in row}
    return Sheet(
        file.label, cells.drop(columns=unnamed_and_empty), Notation.of(sample, decimal, file.separator), head[:start]
    )
