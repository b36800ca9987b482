"""A figure or a table of the report. Each is one query, which the reader is shown and can run."""

import re
from dataclasses import dataclass, field
from inspect import cleandoc
from pathlib import Path

import pandas as pd
from duckdb import DuckDBPyConnection

from lymphlake.lake.spreadsheets import write_csv
from lymphlake.lake.store import literal
from lymphlake.report.files import FILES
from lymphlake.report.plots import Plot, drawn


@dataclass(frozen=True)
class Exhibit:
    title: str
    caption: str
    sql: str
    rows: pd.DataFrame
    stem: str
    """Its files, less their suffix, from the report's folder. No user's text is part of it."""
    is_figure: bool


@dataclass
class Exhibits:
    connection: DuckDBPyConnection
    folder: Path
    with_patients: bool
    _names: list[str] = field(default_factory=list)

    def file(self, suffix: str = "") -> str:
        self._names.append(f"{FILES}/{len(self._names) + 1:03}{suffix}")
        return self._names[-1]

    def rows(self, query: str, **values: str) -> tuple[str, pd.DataFrame]:
        """The query with each $name written in as text, and its rows."""
        sql = re.sub(r"\$([a-z_]+)", lambda found: literal(values[found[1]]), cleandoc(query))
        return sql, self.connection.execute(sql).df()

    def add(self, title: str, caption: str, query: str, plot: Plot | None = None, /, **values: str) -> list[Exhibit]:
        """None, if the query has no rows."""
        sql, rows = self.rows(query, **values)
        if rows.empty:
            return []
        with (self.folder / f"{(stem := self.file())}.csv").open("w", encoding="utf-8-sig", newline="") as stream:
            write_csv(stream, list(rows.columns), rows.astype(object).where(rows.notna(), None).to_numpy())
        if plot:
            (self.folder / f"{stem}.svg").write_bytes(drawn(plot, rows))
        return [Exhibit(title, caption, sql, rows, stem, plot is not None)]
