"""Legends in a header, such as "Status (0 = alive, 1 = dead)"."""

import re
from collections.abc import Mapping

from lymphlake.ingest.cells import squashed, words


def _meaning(phrase: list[str], known: Mapping[str, str], from_end: bool) -> str | None:
    """Of the longest known run of words that lies next to the code."""
    runs = (phrase[-n:] if from_end else phrase[:n] for n in range(len(phrase), 0, -1))
    return next((known[key] for run in runs if (key := squashed("".join(run))) in known), None)


def legend(header: str, known: Mapping[str, str]) -> dict[str, str] | None:
    """What each code in the header means: empty if it has no codes, and None if they cannot be read for certain."""
    pieces = re.split(r"(?<![^\W_])([0-2])(?![^\W_])", header.casefold())
    codes, between = pieces[1::2], pieces[0::2]
    readings = []
    for code_first in (True, False):
        phrases = between[1:] if code_first else between[:-1]
        found = [_meaning(words(phrase).split(), known, from_end=not code_first) for phrase in phrases]
        if None not in found:
            signed = all(re.search(r"^\s*[=:]" if code_first else r"=\s*$", phrase) for phrase in phrases)
            readings.append((signed, dict(zip(codes, map(str, found), strict=True))))
    chosen = [reading for signed, reading in readings if signed] or [reading for _, reading in readings]
    return chosen[0] if chosen and chosen[0] == chosen[-1] else None
