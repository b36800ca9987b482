"""Events and times. Nothing here is guessed: what is not certain is refused, with the line that would settle it."""

import re

import numpy as np
import pandas as pd

from lymphlake.ingest.cells import squashed
from lymphlake.ingest.clinical.column import Column
from lymphlake.ingest.clinical.legends import legend
from lymphlake.ingest.clinical.values import LONG_UNKNOWN_CODES
from lymphlake.ingest.clinical.vocabulary import UNIT_OF_WORD, YEARS_PER, match, meanings, time_unit_in, value_key
from lymphlake.ingest.issues import some

MAX_YEARS = 50
UNKNOWN_EVENT_CODES = ("-1", "-9", "-99", "9", "99", "888", "999", "9999")
OPPOSITE = {"true": "false", "false": "true"}


def _event_meanings(column: Column) -> dict[str, str]:
    """What each spelling means, from the values themselves, the header's name, and its legend."""
    spelled = meanings(str(column.field.values))
    name = found.name if (found := match(column.header)) else ""
    by_name: dict[str, str] = {}
    if name in map(squashed, column.field.means_event):
        by_name = meanings("yes_no")
    elif name in map(squashed, column.field.means_none):
        by_name = {key: OPPOSITE[meaning] for key, meaning in meanings("yes_no").items()}
    codes = legend(column.header, spelled | {key: meaning for key, meaning in by_name.items() if not key.isdigit()})
    if codes is None:
        return spelled
    known = spelled | by_name
    for text in column.texts.unique():  # such as 1:DECEASED, which also says what a bare 1 means
        if (labelled := re.fullmatch(r"(\d)\s*[:=-]\s*(.+)", text)) and value_key(labelled[2]) in spelled:
            known[value_key(text)] = codes[labelled[1]] = spelled[value_key(labelled[2])]
    if len(codes) == 1 and (code := next(iter(codes))) in "01":
        codes[str(1 - int(code))] = OPPOSITE[codes[code]]
    if "0" in codes and "1" in codes and not by_name and codes["1"] == "true" and "censor" not in name:
        known = meanings("yes_no") | known
    return known | codes


def event(column: Column) -> pd.Series:
    known = _event_meanings(column)
    answers = meanings("yes_no", str(column.field.values))
    known |= {key: answers.get(value_key(value), "") for key, value in column.stated.items()}
    keys = column.texts.map(value_key)
    keys = column.without(keys, keys.isin(UNKNOWN_EVENT_CODES) & ~keys.isin(known), "is a code for unknown")
    if unclear := sorted({key for key in keys if not known.get(key)}):
        what = "died or alive" if column.name == "os_event" else "progressed or not"
        if set(keys) <= {"0", "1"}:
            mend = (
                f"values: {{{column.name}: {{0: false, 1: true}}}}   (if 1 is the event; if not, swap true and false)"
            )
        else:
            mend = (
                f"values: {{{column.name}: {{{', '.join(f'{key}: ?' for key in sorted(set(keys))[:6])}}}}}   "
                "(true for the event, else false)"
            )
        column.refuse(f"cannot tell whether {some(unclear, 4)} means {what}.", mend)
    values = keys.map(known) == "true"
    column.note = f"the event is {some(sorted(set(column.texts[values.index[values]])), 4) or 'never seen'}"
    return values


def _time_unit(column: Column) -> str:
    stated, in_header = column.config.time_unit, time_unit_in(column.header)
    if isinstance(stated, dict):
        stated = dict[str, str](stated.items()).get(column.name)  # type: ignore[assignment]
        in_header = None if stated else in_header
    if column.name.startswith("days_"):
        return "days"
    if stated and in_header and stated != in_header:
        cause = f"its name says {in_header}, but cohort.yaml says {stated}."
        column.refuse(cause, f"time_unit: {{{column.name}: {in_header}}}   (or {stated}, if the name is wrong)")
    if not (unit := stated or in_header):
        column.refuse(
            "cannot tell whether this is in days, months or years.", "time_unit: months   (or days, or years)"
        )
    return str(unit)


def years(column: Column) -> pd.Series:
    parts = column.map(str).str.extract(rf"(?i)^(.*?)\s*({'|'.join(UNIT_OF_WORD)})?$") if len(column.texts) else None
    if parts is None:
        return pd.Series(dtype=float)
    units = parts[1].dropna().str.lower().map(UNIT_OF_WORD).reindex(parts.index)
    number_of = dict(zip(column.map(str), parts[0], strict=True))
    values = column.map(lambda text: column.sheet.notation.number(number_of[text])).astype(float)
    if (units.isna() & values.notna()).any():
        units = units.fillna(_time_unit(column))
    column.note = f"in {some(units.dropna().unique())}"
    values = column.understood(values)
    # 999 days can be true of one patient. Of several, it is a code.
    repeats = values.map(values.value_counts())
    coded = values.isin(LONG_UNKNOWN_CODES) & (repeats >= np.maximum(3, len(values) / 200))
    values = column.without(values, coded, "is a code for unknown")
    values = values * units[values.index].map(YEARS_PER)
    impossible = ~values.between(0, MAX_YEARS)
    if (impossible & ~column.texts[values.index].map(value_key).isin([*UNKNOWN_EVENT_CODES, "8888"])).mean() > 0.1:
        cause = f"read {column.note}, many times are negative or over {MAX_YEARS} years."
        column.refuse(cause, f"time_unit: {{{column.name}: days}}   (or months), or list codes under `missing`")
    return column.without(values, impossible, "is not a possible time")
