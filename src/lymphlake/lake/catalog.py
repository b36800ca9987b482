"""Building a DuckDB file that holds only views: `stored.*` over the Parquet files, and those of sql/ over them."""

import glob
import re
from graphlib import TopologicalSorter
from itertools import takewhile
from pathlib import Path

import duckdb

from lymphlake.lake.manifest import Manifest
from lymphlake.lake.schema import Column, Table
from lymphlake.lake.store import DUCKDB_CONFIG, SQL_FOLDER, literal
from lymphlake.lake.tables import TABLES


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
    nearest_last = sorted(TABLES.values(), key=lambda table: f"stored.{table.name}" in reads(sql))
    declared = {column.name: _described(column) for table in nearest_last for column in table.columns}
    return declared | dict(re.findall(r"(\w+),? +-- (.+)", sql))


def _select(connection: duckdb.DuckDBPyConnection, table: Table, root: Path, files: list[str]) -> str:
    if files:
        # DuckDB expands wildcards even in a list, and would take a folder named a=b for a column.
        paths = ", ".join(literal(glob.escape(str(root / file))) for file in files)
        return f"select * from read_parquet([{paths}], hive_partitioning = false)"
    empty = connection.from_arrow(table.arrow.empty_table())
    nulls = (f'null::{kind} as "{name}"' for name, kind in zip(empty.columns, empty.types, strict=True))
    return f"select {', '.join(nulls)} where false"


def _attach(connection: duckdb.DuckDBPyConnection, file: Path) -> None:
    # The oldest storage version, so that older clients, R and DBeaver can open the file.
    connection.execute(f"attach {literal(str(file))} as lake (type duckdb, storage_version 'v1.0.0'); use lake")


def build_catalog(file: Path, root: Path, manifest: Manifest) -> None:
    """Points the stored views in `file` at the manifest's files, and adds the published views if `file` is new."""
    is_new = not file.exists()
    with duckdb.connect(config=DUCKDB_CONFIG) as connection:
        _attach(connection, file)
        script = ["create schema if not exists stored"]
        for name, table in TABLES.items():
            sources = {name: manifest.files(name)}
            if table.keeps_history:
                sources[f"{name}_history"] = manifest.history.get(name, [])
            for view, files in sources.items():
                script.append(f"create or replace view stored.{view} as {_select(connection, table, root, files)}")
        connection.execute(f"begin; {'; '.join(script)}")
        for name, sql in view_sources().items() if is_new else ():
            connection.execute(f"create view {name} as {sql}")
            comments, described = [f"comment on view {name} is {literal(description(sql))}"], column_descriptions(sql)
            for column in described.keys() & connection.view(name).columns:
                comments.append(f'comment on column {name}."{column}" is {literal(described[column])}')
            connection.execute("; ".join(comments))
        connection.execute("commit; checkpoint")
