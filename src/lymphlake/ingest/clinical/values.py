"""Reading the clinical columns that are not outcomes. Each reader gives one or more stored columns."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from lymphlake.ingest.cells import squashed, words
from lymphlake.ingest.clinical.column import Column
from lymphlake.ingest.clinical.legends import legend
from lymphlake.ingest.clinical.vocabulary import VOCABULARY, YEARS_PER, meanings, time_unit_in, value_key

Columns = dict[str, pd.Series]
ROMAN = {"iv": "4", "iii": "3", "ii": "2", "i": "1"}
QUANTITY = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])?\s*(?P<a>-?[\d.,' ]*\d(e[+-]?\d+)?)\s*%?\s*((-|–|to|/)\s*(?P<b>[\d.,]*\d))?(?P<rest>.*)"
)
LONG_UNKNOWN_CODES = (888, 999, 8888, 9999)
UNKNOWN_CODES = (99, *LONG_UNKNOWN_CODES)


def _quantity(column: Column, text: str) -> tuple[float, str]:
    """A cell's number and what follows it. A range gives its upper, worse end, and <30 gives 29."""
    found = QUANTITY.fullmatch(unicodedata.normalize("NFKC", text).casefold().lstrip("~"))
    if not found or (found["b"] and column.field.exact):
        return np.nan, ""
    value = float(np.max([column.sheet.notation.number(part) for part in (found["a"], found["b"]) if part]))
    if found["bound"] and (column.field.exact or column.field.kind in ("number", "ldh")):
        return np.nan, ""
    return value + {"<": -1, ">": 1}.get(found["bound"], 0), found["rest"].strip(" *")


def _number(column: Column, text: str, *suffixes: str) -> float:
    value, rest = _quantity(column, text)
    return value if rest in ("", *suffixes) else np.nan


def _in_range(column: Column, values: pd.Series, low: float, high: float) -> pd.Series:
    values = column.understood(values.astype(float))
    return column.without(values, ~values.between(low, high), f"is not a possible {column.name}")


def _flags(column: Column, *lists: str) -> pd.Series:
    known = meanings("yes_no", *lists)
    # In a column of 1 and 2, or under a legend, 1 need not mean yes.
    known = {k: v for k, v in known.items() if not (k.isdigit() and "2" in set(column.texts.map(value_key)))}
    known = known | (legend(column.header, known) or {})
    return column.map(lambda text: {"true": True, "false": False}.get(known.get(value_key(text), "")))


def flag(column: Column) -> Columns:
    return {column.name: column.understood(_flags(column, "flag"))}


def category(column: Column) -> Columns:
    known = meanings(str(column.field.values))
    known = known | (legend(column.header, known) or {})
    return {column.name: column.understood(column.map(lambda text: known.get(value_key(text))))}


def cause(column: Column) -> Columns:
    known = meanings("cause")
    values = column.map(lambda text: known.get(value_key(text)))
    return {column.name: column.understood(values[~column.texts.map(squashed).isin(["alive", "living"])])}


def count(column: Column) -> Columns:
    def parse(text: str) -> float:
        text = re.sub(r"^(stage|ecog|ps)\s*", "", text.casefold())
        if column.name == "stage":
            text = re.sub(r"(?<![a-z])(iv|iii|ii|i)(?=[abesx]*\b)", lambda found: ROMAN[found[1]], text)
            text = re.sub(r"(?<=\d)[\s-]*([abesx]+\b[\s,+]*|\(?bulky\)?)+", "", text)
        return 0 if column.name == "extranodal_sites" and text in ("no", "none") else _number(column, text, "+")

    values = column.map(parse).astype(float)
    if column.name == "stage" and set(values.dropna()) == {0, 1}:
        column.refuse(
            "holds only 0 and 1, which are not stages.",
            f'columns: {{stage_advanced: "{column.header}"}}   (if 1 means III-IV)',
        )
    values = _in_range(column, values, *column.field.range)
    return {column.name: column.without(values, values % 1 != 0, "is not a whole number")}


def age(column: Column) -> Columns:
    values = column.map(lambda text: _number(column, text, "+", "y", "yrs", "years")).astype(float)
    if set(values.dropna()) <= {0, 1} and len(values) > 1:
        column.refuse(
            "holds only 0 and 1, which are not ages.",
            f'columns: {{age_over_60: "{column.header}"}}   (if 1 means over 60)',
        )
    unit = time_unit_in(column.header) or ("days" if values.median() > 2000 else "years")  # the GDC counts age in days
    column.note = f"in {unit}"
    return {column.name: _in_range(column, values * YEARS_PER[unit], *column.field.range)}


def _unit_in(text: str, units: dict[str, float]) -> str | None:
    def key(spelled: str) -> str:
        return squashed(
            spelled.replace("µ", "u").replace("μ", "u").replace("⁹", "9").replace("³", "3").replace("/", " per ")
        )

    spelled = [unit for unit in units if key(text).endswith((key(unit), key(unit).replace("per", "")))]
    return max(spelled, key=len, default=None)


def number(column: Column) -> Columns:
    field = column.field
    if field.units and "%" in column.header:
        column.refuse("is a percentage, and only absolute values are read.", f'drop: ["{column.header}"]')
    values = column.map(lambda text: _quantity(column, text)[0]).astype(float)
    suffixes = column.map(lambda text: _quantity(column, text)[1])
    scale = suffixes.map(lambda rest: field.units.get(_unit_in(rest, field.units) or "")).astype(float)
    values[(suffixes != "") & scale.isna()] = np.nan
    if field.usual and (bare := values[scale.isna()].dropna()).size:
        usual = (
            unit for unit, factor in field.units.items() if field.usual[0] <= bare.median() * factor <= field.usual[1]
        )
        stated = next(iter(column.setting(column.config.units)), column.header)
        unit = _unit_in(stated, field.units) or next((unit for unit in usual if unit != "mmol/l"), None)
        if unit is None:
            column.refuse(
                "does not give its unit.",
                f"units: {{{column.name}: {next(iter(field.units))}}}   (or {', '.join(list(field.units)[1:])})",
            )
        column.note, scale = f"in {unit}", scale.fillna(field.units[unit])
    values = column.without(
        values, values.isin(LONG_UNKNOWN_CODES) & (values > 2 * values.median()), "is a code for unknown"
    )
    return {column.name: _in_range(column, values * scale[values.index].fillna(1), *field.range)}


def marker(column: Column) -> Columns:
    """Percent of tumour cells stained, or a call, or a mixture."""
    numbers, calls = column.map(lambda text: _number(column, text)).astype(float), _flags(column, "flag")
    seen, says_percent = set(numbers.dropna()), re.search("%|percent|pct", column.header + "".join(column.texts), re.I)
    if seen <= {0, 1} and not says_percent:
        column.note, numbers = "a call", numbers * np.nan
    elif max(seen, default=100) <= 1 and not seen <= {0, 1}:
        column.note, numbers = "a fraction", (100 * numbers).round(9)
    elif max(seen, default=100) <= 4 and not says_percent:
        column.refuse(
            "looks like a score, and neither a percentage nor a call.",
            f"values: {{{column.name}: {{0: neg, 1: neg, 2: pos, 3: pos}}}}   (as your score means)",
        )
    is_call = numbers.isna() & calls.notna()
    return {
        f"{column.name}_positive": calls[is_call],
        f"{column.name}_percent": _in_range(column, numbers[~is_call], 0, 100),
    }


def ldh(column: Column) -> Columns:
    """A flag, a ratio to the upper limit of normal, or a value that the reader divides by that limit."""
    numbers = column.map(lambda text: _number(column, text, "u/l", "iu/l", "x", "x uln")).astype(float)
    says_ratio = re.search("ratio|uln", words(column.header))
    if set(numbers.dropna()) <= {0, 1, 2, 9} and not says_ratio:
        column.note = "a flag"
        return {"ldh_elevated": column.understood(_flags(column, "ldh"))}
    flags = _flags(column, "ldh")[numbers.isna()].dropna()
    numbers = numbers.drop(flags.index)
    if says_ratio or numbers.median() < 20:
        column.note = "a ratio"
        return {"ldh_elevated": flags, "ldh_ratio": _in_range(column, numbers, 0.01, 80)}
    column.note = "a value"
    return {"ldh_elevated": flags, "ldh_value": _in_range(column, numbers, 20, 50_000)}


def text(column: Column) -> Columns:
    return {column.name: column.map(str)}


def regimen(column: Column) -> Columns:
    def kind(text: str) -> str:
        return next((name for name, pattern in VOCABULARY.regimens.items() if re.search(pattern, words(text))), "other")

    def has_rituximab(text: str) -> bool | None:
        if re.search(r"\b(no|without) (r|rituximab)\b", words(text)):
            return False
        return True if re.search(VOCABULARY.rituximab, words(text)) else None if kind(text) == "other" else False

    return {
        "regimen": column.map(str),
        "regimen_class": column.map(kind),
        "regimen_rituximab": column.map(has_rituximab),
    }


READERS: dict[str, Callable[[Column], Columns]] = {
    reader.__name__: reader for reader in (flag, category, cause, count, age, number, marker, ldh, text, regimen)
}
