"""Calendar dates. They become intervals, and are neither stored nor quoted in a message."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

import pandas as pd
from dateutil import parser

from lymphlake.ingest.clinical.column import Column

NUMERIC = re.compile(r"(\d{1,2})([./ -])\s?(\d{1,2})\2\s?(\d{4}|\d{2})([ T,].*)?")
EXCEL_EPOCH = date(1899, 12, 30)


def _day_comes_first(columns: Sequence[Column]) -> bool:
    """From cohort.yaml, or from a number over 12 in any of the table's dates."""
    if order := columns[0].config.date_order:
        return order == "dmy"
    pairs = {
        (int(found[1]), int(found[3])): column
        for column in columns
        for text in column.texts.unique()
        if (found := NUMERIC.fullmatch(text))
    }
    day_first, month_first = (any(pair[at] > 12 for pair in pairs) for at in (0, 1))
    unclear = [column for (first, second), column in pairs.items() if first != second and max(first, second) <= 12]
    if day_first and month_first:
        next(iter(pairs.values())).refuse("some dates put the day first and some the month. Write them all one way.")
    if unclear and not (day_first or month_first):
        unclear[0].refuse("cannot tell whether the day or the month comes first.", "date_order: dmy   (or mdy)")
    return day_first


def _parse(text: str, day_first: bool, is_birth: bool) -> date | None:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return EXCEL_EPOCH + timedelta(int(text[:5]))
    numeric = NUMERIC.fullmatch(text)
    with suppress(ValueError, OverflowError):
        # Parsed against two defaults: a date that lacks its day, month or year comes out as two different days.
        first, second = (
            parser.parse(text, default=default, dayfirst=day_first and not text[:4].isdigit(), ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        if first != second or (numeric and first.day != int(numeric[1 if day_first else 3])):
            return None
        if not re.search(r"\d{4}", text) and first.year > date.today().year - is_birth:
            return first.replace(year=first.year - 100)
        return first
    return None


def read_dates(columns: Sequence[Column]) -> dict[str, pd.Series]:
    """Each date as a number of days. A cell that holds something unreadable is -1, since it is not simply absent."""
    if not columns:
        return {}
    day_first, out = _day_comes_first(columns), {}
    for column in columns:
        parsed = {text: _parse(text, day_first, column.name == "birth_date") for text in column.texts.unique()}
        plausible = {
            text: day.toordinal() for text, day in parsed.items() if day and 1880 < day.year <= date.today().year
        }
        out[column.name] = column.texts.map(plausible).astype(float).fillna(-1)
        column.note = "becomes an interval; not stored"
        for row in column.texts.index[out[column.name] < 0]:
            message = "is not a whole, possible date. The intervals that need it are left unknown."
            column.issues.add("warning", column.sheet.file, message, row, column.header)
    return out
