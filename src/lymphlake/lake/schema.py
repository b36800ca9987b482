"""What a stored table is. Each is declared once, in `lake.tables`, and enforced on every write."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

TEXT, BOOL, INT, LONG = pa.string(), pa.bool_(), pa.int32(), pa.int64()
FLOAT, DOUBLE = pa.float32(), pa.float64()
REPEATED_TEXT = pa.dictionary(INT, TEXT)
"""Stored and queried as text, but never spelled out row by row on the way, which would take most of a write's time."""


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    description: str
    unit: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    key: tuple[str, ...]
    """The columns that tell rows apart; none where rows may repeat."""
    columns: tuple[Column, ...]
    keeps_history: bool = False
    widened: bool = False
    """It has gained a column, which is NULL in the files written before. Every file's schema is then read."""

    @cached_property
    def arrow(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])

    def conform(self, rows: pd.DataFrame | pa.Table, constants: Mapping[str, object]) -> pa.Table:
        """`rows` in this table's columns and types. An absent column is NULL, and so is NaN."""
        given = list(rows.columns) if isinstance(rows, pd.DataFrame) else rows.column_names
        if unknown := set(given) - set(self.arrow.names):
            raise ValueError(f"{self.name} has no column {sorted(unknown)}")
        arrays = []
        for field in self.arrow:
            if field.name in constants and field.type == REPEATED_TEXT:
                arrays.append(pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int32), [constants[field.name]]))
            elif field.name in constants:
                arrays.append(pa.repeat(pa.scalar(constants[field.name], field.type), len(rows)))
            elif field.name not in given or not len(rows):
                arrays.append(pa.nulls(len(rows), field.type))
            elif isinstance(rows, pd.DataFrame):
                arrays.append(pa.array(rows[field.name].infer_objects(), from_pandas=True).cast(field.type))
            else:
                arrays.append(rows[field.name].cast(field.type))
        return pa.table(arrays, schema=self.arrow)

    def check_key(self, rows: pa.Table) -> None:
        if self.key and len(rows.group_by(list(self.key)).aggregate([])) < len(rows):
            raise ValueError(f"{self.name}: rows repeat the key {self.key}")


COHORT = Column("cohort", TEXT, "The name of the cohort's folder.")
PATIENT = Column("patient_id", TEXT, "The patient, as the cohort's files name them.")
