"""Looking names and values up in `vocabulary.yaml`."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from lymphlake.ingest.cells import squashed, words
from lymphlake.ingest.config import ClinicalConfig
from lymphlake.settings import Settings

TIME_UNITS = {
    "days": ("d", "day", "days"),
    "weeks": ("wk", "wks", "week", "weeks"),
    "months": ("mo", "mos", "mon", "mth", "mths", "month", "months"),
    "years": ("y", "yr", "yrs", "year", "years"),
}
YEARS_PER = {"days": 1 / 365.25, "weeks": 7 / 365.25, "months": 1 / 12, "years": 1.0}
UNIT_OF_WORD = {word: unit for unit, spellings in TIME_UNITS.items() for word in spellings}
GDC_PREFIX = re.compile(r"^(demographic|diagnoses|follow_ups|treatments)\.")
LANDMARK = re.compile(rf"\d ?({'|'.join(UNIT_OF_WORD)})\b")
"""Such as "Dead (5 years)", which is not the event at last follow-up."""
MEASURE_UNITS = r"\b(in )?(g d?l|mg l|mmol l|i?u l|x? ?1(0 |e)(9|12) l|pct|percent)$"


class Field(Settings):
    kind: str
    names: list[str]
    values: str | None = None
    range: tuple[float, float] = (0, 0)
    usual: tuple[float, float] | None = None
    units: dict[str, float] = {}
    exact: bool = False
    """A score is one number: a range of them means that it is not known."""
    means_event: list[str] = []
    means_none: list[str] = []


class Format(Settings):
    columns: list[str]
    preamble: bool = False
    settings: ClinicalConfig


class Vocabulary(Settings):
    filler: list[str]
    fields: dict[str, Field]
    values: dict[str, dict[str, list[str]]]
    regimens: dict[str, str]
    rituximab: str
    formats: dict[str, Format]
    identifying: list[str]


_stored: Any = yaml.load(Path(__file__).with_name("vocabulary.yaml").read_text(encoding="utf-8"), yaml.CSafeLoader)
VOCABULARY = Vocabulary.model_validate(_stored)
FIELDS = VOCABULARY.fields

_FIELD_OF_NAME = {
    squashed(name): (key, rank)
    for key, field in FIELDS.items()
    for rank, name in reversed(list(enumerate([*field.means_event, *field.means_none, *field.names, key])))
}


class Match(NamedTuple):
    field: str
    rank: int
    """Lower is better."""
    name: str
    """The vocabulary's name that matched, squashed."""


def time_unit_in(header: str) -> str | None:
    spaced = re.sub(r"(?i)(?<=[a-z])(?=(days|months|years)\b)", " ", words(header))
    units = {UNIT_OF_WORD[word] for word in spaced.split() if word in UNIT_OF_WORD}
    return units.pop() if len(units) == 1 else None


@cache
def match(header: str) -> Match | None:
    """The field that a column's name stands for, tried whole and then with less and less around it."""
    header = GDC_PREFIX.sub("", header)
    if re.search(r"[<>≤≥]", header):
        return None  # "Age > 60" holds a flag, not an age
    bare = words(re.sub(r"\([^)]*\)|\[[^]]*\]", " ", header))
    no_filler = re.sub(rf"\b({'|'.join(VOCABULARY.filler)})\b|{MEASURE_UNITS}", " ", bare)
    forms = [
        *((form, ()) for form in (header, bare, no_filler)),
        (re.sub(rf"\b(in )?({'|'.join(UNIT_OF_WORD)})\b|(days|months|years)$", " ", no_filler), ("time", "age")),
        *(
            (re.sub(legend, "", bare), ("event", "flag", "category"))
            for legend in (r" [012] [a-z].*", r" [a-z]+ [012]\b.*")
        ),
    ]
    for form, kinds in forms:
        field, rank = _FIELD_OF_NAME.get(name := squashed(form), ("", 0))
        if field and FIELDS[field].kind in (kinds or [FIELDS[field].kind]):
            return (
                None
                if FIELDS[field].kind in ("time", "event") and LANDMARK.search(words(header))
                else Match(field, rank, name)
            )
    return None


def value_key(text: str) -> str:
    """One spelling for 1, 1.0 and 1,00, and for Yes and YES."""
    if number := re.fullmatch(r"\+?(-?\d+)([.,]0*)?", text.strip()):
        return str(int(number[1]))
    return text.strip().replace(",", ".") if re.fullmatch(r"[\d.,+-]+", text.strip()) else squashed(text)


@cache
def meanings(*lists: str) -> dict[str, str]:
    """What each spelling means, over the named lists of values."""
    chosen = (VOCABULARY.values[name] for name in lists)
    return {value_key(text): meaning for values in chosen for meaning, texts in values.items() for text in texts}
