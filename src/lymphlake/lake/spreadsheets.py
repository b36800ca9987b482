"""CSV in which text stays text. A spreadsheet runs a cell that starts with = + - or @, unless an apostrophe leads."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import IO

FORMULA = re.compile(r"'*(?![+-]\d*\.?\d*$)[=+\-@\t\r]")


def guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text) else text


def write_csv(stream: IO[str], names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(guarded, names))
    writer.writerows(map(guarded, row) for row in rows)
