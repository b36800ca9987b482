"""Building a DuckDB file that holds only views: `stored.*` over the Parquet files, and those of sql/ over them."""

import glob
import math
import re
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from lymphlake.lake.manifest import Manifest
from lymphlake.lake.schema import Column, Table
from lymphlake.lake.store import DUCKDB_CONFIG, SQL_FOLDER, literal
from lymphlake.lake.tables import TABLES

LARGE_TABLES = ("nuclei", "ihc_cells")
FEW_FILES = 32

Files = list[tuple[str, str]]
"""Each file, after the item of the unit that holds it: for a table with a file for each slide, that slide."""


def view_sources() -> dict[str, str]:
    """Each published view's SQL, in an order in which they can be created."""
    sources = {file.stem: file.read_text(encoding="utf-8") for file in sorted(SQL_FOLDER.glob("*.sql"))}
    order = TopologicalSorter({name: reads(sql) & sources.keys() for name, sql in sources.items()}).static_order()
    return {name: sources[name] for name in order}


def reads(sql: str) -> set[str]:
    """The names that a query selects from, such as `outcomes` or `stored.clinical`."""
    return set(re.findall(r"\b(?:from|join)\s+([\w.]+)", re.sub(r"--.*", "", sql)))


def description(sql: str) -> str:
    """A view's opening comment."""
    return " ".join(line[2:].strip() for line in takewhile(lambda line: line.startswith("--"), sql.splitlines()))


def _described(column: Column) -> str:
    return column.description + (f" Unit: {column.unit}." if column.unit else "")


def column_descriptions(sql: str) -> dict[str, str]:
    """A view's column is described by a comment after it, or else by the stored column of the same name."""
    read = reads(sql)
    nearest_last = sorted(TABLES.values(), key=lambda table: f"stored.{table.name}" in read)
    declared = {column.name: _described(column) for table in nearest_last for column in table.columns}
    return declared | dict(re.findall(r"(\w+),? +-- (.+)", sql))


def _read(root: Path, files: Iterable[str], by_name: bool = False) -> str:
    # DuckDB expands wildcards even in a list, and would take a folder named a=b for a column.
    paths = ", ".join(literal(glob.escape(f"{root}/{file}")) for file in files)
    return f"select * from read_parquet([{paths}], hive_partitioning = false, union_by_name = {by_name})"


def _by_slide(root: Path, files: Files) -> str:
    """The files in runs, each with its range of slides stated, so that a query for one slide opens only one run."""
    ordered, size = sorted(files), math.isqrt(len(files)) * 2
    runs = (ordered[start : start + size] for start in range(0, len(ordered), size))
    return " union all ".join(
        f"{_read(root, (file for _, file in run))} where slide_id between {literal(run[0][0])} and "
        f"{literal(run[-1][0])}"
        for run in runs
    )


def _select(connection: duckdb.DuckDBPyConnection, table: Table, root: Path, files: Files) -> str:
    if table.name in LARGE_TABLES and len(files) > FEW_FILES:
        return _by_slide(root, files)
    parts = [_read(root, (file for _, file in files), table.widened)] if files else []
    if table.widened or not files:
        empty = connection.from_arrow(table.arrow.empty_table())
        nulls = (f'null::{kind} as "{name}"' for name, kind in zip(empty.columns, empty.types, strict=True))
        parts.insert(0, f"select {', '.join(nulls)} where false")
    return " union all by name ".join(parts)


def _stored_views(manifest: Manifest) -> dict[tuple[str, str], Files]:
    """The files of each view of each table."""
    views: dict[tuple[str, str], Files] = {(name, name): [] for name in TABLES}
    for at, unit in sorted(manifest.units.items()):
        for name, file in unit.files.items():
            views[name, name].append((at.item, file))
    for name in (name for name, table in TABLES.items() if table.keeps_history):
        views[f"{name}_history", name] = [("", file) for file in manifest.history.get(name, [])]
    return views


def _attach(connection: duckdb.DuckDBPyConnection, file: Path) -> None:
    # The oldest storage version, so that older clients, R and DBeaver can open the file.
    connection.execute(f"attach {literal(str(file))} as lake (type duckdb, storage_version 'v1.0.0'); use lake")


def _point(connection: duckdb.DuckDBPyConnection, root: Path, views: dict[tuple[str, str], Files]) -> None:
    for (view, name), files in views.items():
        connection.execute(f"create or replace view stored.{view} as {_select(connection, TABLES[name], root, files)}")


@cache
def empty_catalog() -> bytes:
    """The catalog of an empty lake, from which every other is made."""
    sources = view_sources()
    with TemporaryDirectory() as folder:
        with duckdb.connect(config=DUCKDB_CONFIG) as connection:
            _attach(connection, file := Path(folder, "empty.duckdb"))
            connection.execute("begin; create schema stored")
            _point(connection, Path(), _stored_views(Manifest()))
            connection.execute("; ".join(f"create view {name} as {sql}\n" for name, sql in sources.items()))
            comments = [f"comment on view {name} is {literal(description(sql))}" for name, sql in sources.items()]
            described = {name: column_descriptions(sql) for name, sql in sources.items()}
            listed = (
                "select table_name, column_name from duckdb_columns() "
                "where database_name = 'lake' and schema_name = 'main'"
            )
            for name, column in connection.execute(listed).fetchall():
                if text := described[name].get(column):
                    comments.append(f'comment on column {name}."{column}" is {literal(text)}')
            connection.execute("; ".join([*comments, "commit", "checkpoint"]))
        return file.read_bytes()


def update_catalog(file: Path, root: Path, before: Manifest, manifest: Manifest) -> None:
    """Turns `file` from a copy of the catalog of `before` into that of `manifest`."""
    old = _stored_views(before)
    if changed := {view: files for view, files in _stored_views(manifest).items() if files != old[view]}:
        with duckdb.connect(config=DUCKDB_CONFIG) as connection:
            _attach(connection, file)
            connection.execute("begin")
            _point(connection, root, changed)
            connection.execute("commit; checkpoint")


def files_read_by(catalog: Path) -> set[str]:
    with duckdb.connect(config=DUCKDB_CONFIG) as connection:
        connection.execute(f"attach {literal(str(catalog))} as lake (read_only)")
        views = connection.execute("select sql from duckdb_views() where schema_name = 'stored'").fetchall()
    return {file for (sql,) in views for file in re.findall(r"data/\w+/\w+\.parquet", sql)}
