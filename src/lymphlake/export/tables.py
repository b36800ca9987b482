"""Views as Parquet, CSV or Excel."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from lymphlake.errors import Refusal
from lymphlake.lake.catalog import view_sources
from lymphlake.lake.files import replacing
from lymphlake.lake.spreadsheets import write_csv
from lymphlake.lake.store import Lake

FORMATS = ("parquet", "csv", "xlsx")
LARGE_VIEWS = ("nuclei", "ihc_cells", "expression", "tile_embeddings", "mutation_status")
"""Exported only by name."""
EXCEL_ROWS, EXCEL_CELL = 1_048_575, 32_767


def _select(connection: DuckDBPyConnection, view: str, cohort: str | None) -> tuple[str, list[str]]:
    """The query for a view's rows of one cohort, and its parameters."""
    owner = next(
        (name for name in ("cohort", "eval_cohort", "analysis") if name in connection.view(view).columns), None
    )
    return (f"from {view} where {owner} = ?", [cohort]) if cohort and owner else (f"from {view}", [])


def _flat(connection: DuckDBPyConnection, view: str, cohort: str | None) -> tuple[list[str], Iterator[tuple]]:
    """With lists as text."""
    query, parameters = _select(connection, view, cohort)
    relation = connection.view(view)
    columns = (
        f'"{n}"' + "::text" * str(kind).endswith("]") for n, kind in zip(relation.columns, relation.types, strict=True)
    )
    result = connection.execute(f"select {', '.join(columns)} {query}", parameters)
    return relation.columns, (row for batch in iter(lambda: result.fetchmany(10_000), []) for row in batch)


def _count(connection: DuckDBPyConnection, view: str, cohort: str | None) -> int:
    query, parameters = _select(connection, view, cohort)
    return connection.execute(f"select count(*) {query}", parameters).fetchall()[0][0]


def _workbook(connection: DuckDBPyConnection, views: Sequence[str], cohort: str | None, file: Path) -> None:
    from xlsxwriter import Workbook

    for view in views:
        if (count := _count(connection, view, cohort)) > EXCEL_ROWS:
            raise Refusal(f"{view}: has {count:,} rows, and a sheet holds {EXCEL_ROWS:,}. Export it as Parquet or CSV.")
    with Workbook(file, {"constant_memory": True}) as book:
        for view in views:
            sheet, (names, rows) = book.add_worksheet(view), _flat(connection, view, cohort)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, names)
            for line, row in enumerate(rows, start=1):
                for column, cell in enumerate(row):
                    if isinstance(cell, str) and len(cell) > EXCEL_CELL:
                        raise Refusal(f"{view}: a {names[column]} is too long for a cell. Export it as Parquet or CSV.")
                    if isinstance(cell, str):  # any other way of writing text would look for a formula in it
                        sheet.write_string(line, column, cell)
                    elif cell is not None and math.isfinite(cell):
                        sheet.write(line, column, cell)


def export_tables(lake: Lake, names: Sequence[str], kind: str, out: Path, cohort: str | None = None) -> list[Path]:
    """A file for each view in the folder `out`, or one workbook. With no names, every small view that has rows."""
    known = view_sources()
    if unknown := [name for name in names if name not in known]:
        raise Refusal(f"{unknown[0]}: no such view. `lymphlake sql 'show tables'` lists them.")
    is_one_file, written = out.suffix.lower() == f".{kind}", []
    with lake.connect() as connection:
        if cohort and not _count(connection, "cohorts", cohort):
            raise Refusal(f"{cohort}: no such cohort.")
        views = [*dict.fromkeys(names)] or [
            v for v in sorted(known) if v not in LARGE_VIEWS and _count(connection, v, cohort)
        ]
        if kind == "xlsx":
            with replacing(file := out if is_one_file else out / "tables.xlsx") as scratch:
                _workbook(connection, views, cohort, scratch)
            return [file]
        if is_one_file and len(views) != 1:
            raise Refusal(f"{out}: one file holds one view. Name a single view, or a folder.")
        for view in views:
            with replacing(file := out if is_one_file else out / f"{view}.{kind}") as scratch:
                if kind == "parquet":
                    query, parameters = _select(connection, view, cohort)
                    connection.sql(query, params=parameters).write_parquet(str(scratch), compression="zstd")
                else:
                    with scratch.open("w", encoding="utf-8", newline="") as stream:
                        write_csv(stream, *_flat(connection, view, cohort))
            written.append(file)
    return written
