"""Who has been forgotten, and rows without them. Names are kept only as salted hashes."""

import hmac
import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lymphlake.lake.files import write_json
from lymphlake.lake.parquet import Rows, parts_of
from lymphlake.lake.schema import REPEATED_TEXT, TEXT
from lymphlake.lake.store import Lake
from lymphlake.lake.tables import TABLES

MARK = "[forgotten]"
KIND_OF_COLUMN = {"patient_id": "patient", "subject": "patient", "sample_id": "sample", "slide_id": "slide"}
PROSE = ("message", "error", "reason", "file", "source_file", "column", "label", "name")
OWNERS = {"clinical_samples": "sample_id", "samples": "sample_id", "slides": "slide_id"}
"""The tables that say whose a sample or a slide is, and the column that names it."""
EMPTIED: dict[str, dict[str, object]] = {
    "tma_cores": {"patient_id": None, "kind": "forgotten"},
    "regions": {"patient_id": None, "label": None, "geometry": "POLYGON EMPTY"}
    | dict.fromkeys(("x_px", "y_px", "width_px", "height_px"), 0),
}
"""These rows stay, emptied: they keep the patient's tissue from being measured as nobody's."""


def is_in(column: pa.ChunkedArray, values: Iterable[str]) -> np.ndarray:
    return pc.is_in(column, pa.array(list(values), pa.string())).to_numpy()


def cohort_column(rows: pa.Table) -> str | None:
    return next((name for name in ("cohort", "eval_cohort") if name in rows.column_names), None)


class Forgotten:
    """Of one cohort: the cohort itself, or patients with their samples and slides."""

    def __init__(self, lake: Lake, cohort: str) -> None:
        self.lake, self.cohort, self._file = lake, cohort, lake.root / "forgotten.json"
        self._load()

    def _load(self) -> None:
        blank: dict = {"salt": secrets.token_hex(16), "lengths": [], "digests": []}
        stored = json.loads(self._file.read_text()) if self._file.exists() else blank
        self._salt, self._lengths, self._digests = stored["salt"], set(stored["lengths"]), set(stored["digests"])

    def _save(self) -> None:
        write_json(self._file, {"salt": self._salt, "lengths": sorted(self._lengths), "digests": sorted(self._digests)})

    def _digest(self, kind: str, name: str) -> str:
        return hmac.digest(self._salt.encode(), json.dumps([self.cohort, kind, name]).encode(), "sha256").hex()

    def has(self, kind: str, name: str = "") -> bool:
        return bool(self._digests) and self._digest(kind, name) in self._digests

    def add(self, kind: str, names: Iterable[str] = ("",)) -> None:
        if not (names := [name for name in names if not self.has(kind, name)]):
            return
        texts = {text for name in names for text in (name, PurePosixPath(name).stem if kind == "slide" else "") if text}
        with self.lake.lock():
            self._load()
            self._digests |= {self._digest(kind, name) for name in names} | {self._digest("text", t) for t in texts}
            self._digests |= {self._digest("someone", "")} if texts else set()
            self._lengths |= set(map(len, texts))
            self._save()

    def readmit_cohort(self) -> None:
        """Its forgotten patients stay forgotten."""
        if self.has("cohort"):
            with self.lake.lock():
                self._load()
                self._digests.discard(self._digest("cohort", ""))
                self._save()

    def redacted(self, text: str) -> str:
        """A hash cannot be searched for, so each stretch of whole words that has a forgotten name's length is tried."""
        edges = {at for token in re.finditer(r"[^\W_]+|.", text, re.S) for at in token.span()}
        for start in sorted(edges):
            for end in (start + length for length in sorted(self._lengths, reverse=True)):
                if end in edges and self.has("text", text[start:end]):
                    return text[:start] + MARK + self.redacted(text[end:])
        return text

    def _naming(self, rows: pa.Table, column: str) -> np.ndarray:
        if column not in rows.column_names:
            return np.zeros(len(rows), bool)
        names = pc.unique(rows[column]).drop_null().to_pylist()
        return is_in(rows[column], (name for name in names if self.has(KIND_OF_COLUMN[column], name)))

    def without(self, table: str, rows: pa.Table, places: Iterable[tuple[str, int]] = ()) -> pa.Table:
        """`rows`, in the schema of `table`. `places` are files' rows whose data issues go too."""
        if not (scope := cohort_column(rows)) or not (own := is_in(rows[scope], [self.cohort])).any():
            return rows
        named = own & np.any([self._naming(rows, column) for column in KIND_OF_COLUMN], axis=0)
        if table in OWNERS:
            self.add(KIND_OF_COLUMN[OWNERS[table]], rows[OWNERS[table]].filter(named).to_pylist())
        changed = {}
        for column in (name for name in PROSE if name in rows.column_names):
            texts = {text: self.redacted(text) for text in pc.unique(rows[column]).drop_null().to_pylist()}
            redacted = pa.array([texts.get(text) for text in rows[column].to_pylist()], pa.string())
            changed[column] = pc.if_else(own, redacted, rows[column])
        for column, value in EMPTIED.get(table, {}).items():
            changed[column] = pc.if_else(named, pa.scalar(value, rows[column].type), changed.get(column, rows[column]))
        if table in EMPTIED:
            named = own & self._naming(rows, "slide_id")
        if table == "data_issues":
            is_about = pc.match_substring_regex(changed["message"], rf"^(patient|the sample) {re.escape(MARK)}")
            at = pd.MultiIndex.from_arrays([rows["file"].to_pylist(), rows["row"].to_pylist()])
            named |= is_about.to_numpy() | at.isin(list(places))
        kept = pa.table({name: changed.get(name, rows[name]) for name in rows.column_names}).filter(~named)
        # A dictionary keeps the words of the rows that were dropped, and would be written whole.
        plain = pa.schema([field.with_type(TEXT) if field.type == REPEATED_TEXT else field for field in kept.schema])
        return kept.cast(plain).cast(kept.schema) if named.any() else kept

    def screened(self, tables: Mapping[str, Rows]) -> Mapping[str, Rows]:
        """Tables that are about to be stored. They must be written in the order given."""
        if not self.has("someone"):
            return tables

        def screen(name: str) -> Iterator[pa.Table]:
            for part in parts_of(tables[name]):
                yield self.without(name, TABLES[name].conform(part, {"cohort": self.cohort}))

        return {name: screen(name) for name in sorted(tables, key=lambda name: name not in OWNERS)}

    def places(self, clinical: pd.DataFrame) -> list[tuple[str, int]]:
        """The files and rows of the forgotten among these patients."""
        rows = clinical[["patient_id", "source_file", "source_row"]].itertuples(index=False)
        return [(file, row) for patient, file, row in rows if self.has("patient", patient)]
