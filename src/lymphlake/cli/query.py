"""`lymphlake sql`."""

import json
import math
import sys
from decimal import Decimal
from enum import StrEnum
from typing import Annotated

import typer

from lymphlake.cli.options import LakeOption, SnapshotOption, open_lake
from lymphlake.errors import Refusal
from lymphlake.lake.spreadsheets import write_csv


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _plain(value: object) -> object:
    """JSON has no NaN."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return (float(value) if math.isfinite(value) else None) if isinstance(value, float | Decimal) else value


def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="DuckDB SQL. `show tables` lists the views.")],
    format: Annotated[Format, typer.Option(help="json is an array of objects.")] = Format.table,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """Query the views.

    Example: lymphlake sql "from cohort_summary"
    """
    import duckdb

    try:
        with open_lake(context, lake, snapshot).connect() as connection:
            if format is Format.table:
                if (table := connection.sql(query)) is not None:
                    table.show(max_rows=200, max_width=None if sys.stdout.isatty() else 10_000, max_col_width=10_000)
                return
            result = connection.execute(query)
            names = [column[0] for column in result.description or ()]
            rows = (row for batch in iter(lambda: result.fetchmany(10_000), []) for row in batch)
            if format is Format.csv:
                write_csv(sys.stdout, names, rows)
                return
            opening = "["
            for row in rows:
                sys.stdout.write(opening + json.dumps(dict(zip(names, map(_plain, row), strict=True)), default=str))
                opening = ",\n"
            print("[]" if opening == "[" else "]")
    except duckdb.Error as error:
        raise Refusal(str(error)) from error
