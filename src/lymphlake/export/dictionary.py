"""The data dictionary, from the comments that the schemas and the SQL give each view."""

from itertools import groupby

from lymphlake.lake.store import Lake

COLUMNS = """
    select table_name, v.comment, column_name, data_type, c.comment
    from duckdb_columns() as c join duckdb_views() as v on c.table_oid = v.view_oid
    where c.database_name = 'lake' and c.schema_name = 'main' order by table_name, column_index"""


def data_dictionary(lake: Lake) -> str:
    lines = ["# Data dictionary", "", "Every view and column, as `lymphlake export dictionary` writes them."]
    with lake.connect() as connection:
        for (view, about), columns in groupby(connection.execute(COLUMNS).fetchall(), lambda row: row[:2]):
            lines += ["", f"## {view}", "", about, "", "| Column | Type | Meaning |", "|---|---|---|"]
            lines += [f"| `{name}` | {kind} | {meaning} |" for *_, name, kind, meaning in columns]
    return "\n".join(lines) + "\n"
