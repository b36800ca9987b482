"""What one cell of a table says: nothing, a word or a number."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

MISSING = frozenset(
    {"", "na", "nan", "null", "none available", "n a", "nk", "n k", "unk", "unknown", "missing", "no data", "not done"}
    | {"not available", "not applicable", "not reported", "not evaluable", "not evaluated", "not known", "not assessed"}
    | {"not tested", "nd", "n d", "pending", "div 0", "value", "ref"}
)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def words(text: str) -> str:
    """Lower case, with every run of other characters than letters and digits as one space."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def squashed(text: str) -> str:
    return words(text).replace(" ", "")


def is_missing(text: str) -> bool:
    return words(text) in MISSING


class AmbiguousNumber(ValueError):
    def __init__(self, text: str) -> None:
        super().__init__(
            f"cannot tell whether {text} has decimals or thousands. "
            'Add to this file\'s section of cohort.yaml:  decimal: ","   (or ".": the decimal mark)'
        )


@dataclass(frozen=True)
class Notation:
    """The decimal marks that a file is seen to use. They settle what 1,234 and 1.234 mean in it."""

    marks: frozenset[str] = frozenset(".")
    doubts_points: bool = False
    """Semicolons part the cells where a point marks thousands, so with no other sign 1.234 could be either there."""

    @classmethod
    def of(cls, cells: Iterable[str], stated: str | None = None, separator: str = "") -> Notation:
        if stated:
            return cls(frozenset(stated))
        marks = {found[1] for cell in cells if (found := DECIMAL.fullmatch(cell)) and not GROUPED.fullmatch(cell)}
        return cls(frozenset(marks), separator == ";" and not marks)

    def number(self, text: str) -> float:
        """NaN for anything but a number."""
        text = re.sub(
            r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))", "", unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-")
        )
        if "," in text and "." in text:
            text = text.replace(min(",.", key=text.rfind), "")
        elif grouped := GROUPED.fullmatch(text):
            mark = grouped[1]
            if grouped[2] or self.marks == {",", "."} - {mark}:
                text = text.replace(mark, "")
            elif self.marks != {","} if mark == "," else self.doubts_points:
                raise AmbiguousNumber(text)
        text = text.replace(",", ".")
        return float(text) if PLAIN.fullmatch(text) and np.isfinite(float(text)) else np.nan
