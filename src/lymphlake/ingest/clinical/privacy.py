"""Which of a table's unread columns could identify a person. Those are not stored."""

import re

import pandas as pd

from lymphlake.ingest.cells import words
from lymphlake.ingest.clinical.vocabulary import VOCABULARY

IDENTIFYING_NAME = re.compile(rf"\b({'|'.join(VOCABULARY.identifying)})\b|(name|date|address|phone)\b")
MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
IDENTIFYING_VALUE = re.compile(
    rf"\b\d{{4}}[./-]\d\d?[./-]\d\d?|\b\d\d?[./-]\d\d?[./-]\d\d(\d\d)?\b|\b\d\d?\W*({MONTH})[a-z]*\W*\d\d"
    rf"|\b({MONTH})[a-z]*\W+\d\d?\W+\d{{4}}|^(19|20)\d\d[01]\d[0-3]\d$|\w@\w+\.\w|\b\d{{3}}[ )-]+\d{{2,3}}[ "
    rf"-]\d{{4}}\b",
    re.I,
)
PERSON = re.compile(r"[^\W\d_][^\d\s,]+,? [^\W\d_][^\d]*")
RECORD_NUMBER = re.compile(r"[A-Z]{1,2}\d{6,12}|\d{6,12}")


def could_identify(header: str, cells: pd.Series) -> bool:
    """By its name; by a date, address or telephone number in any cell; or by looking like names or record numbers."""
    if IDENTIFYING_NAME.search(words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))):
        return True
    values = pd.Series(cells[cells != ""].unique(), dtype=object)
    if any(IDENTIFYING_VALUE.search(value) for value in values):
        return True
    if len(values) < max(3, 0.8 * (cells != "").sum()):
        return False
    is_numbered = re.search(r"\b(id|no|nr|num|number)$", words(header))
    personal = sum(bool(PERSON.fullmatch(value) or RECORD_NUMBER.fullmatch(value)) for value in values)
    return bool(is_numbered) or personal > 0.8 * len(values)
