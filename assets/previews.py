"""What a materialisation shows: its row count, its schema, and a preview or a picture."""

import base64
import re
from collections.abc import Callable, Collection, Mapping

import dagster as dg
from duckdb import DuckDBPyConnection

from lymphlake.keys import content_key
from lymphlake.lake.manifest import Manifest
from lymphlake.pipeline.work import Done

PREVIEW_ROWS = 8
FEW_ROWS = 50_000
"""Up to this many are fetched, so that most views run once for both their count and their preview."""

Metadata = dict[str, dg.MetadataValue]


def as_text(value: object, most: int = 60) -> str:
    """`value` for Markdown, with every mark that could be markup escaped."""
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())
    return re.sub(r"([^\w\s.,/])", lambda found: f"&#{ord(found[1])};", text[:most]) + "…" * (len(text) > most)


def markdown_table(columns: Collection[str], rows: Collection[tuple], most: int = 60) -> dg.MetadataValue:
    lines = [
        [as_text(name) for name in columns],
        ["---"] * len(columns),
        *([as_text(cell, most) for cell in row] for row in rows),
    ]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(line)} |" for line in lines))


def picture(data: bytes, kind: str, caption: str = "") -> dg.MetadataValue:
    return dg.MetadataValue.md(
        f"{as_text(caption, 500)}\n\n![picture](data:image/{kind};base64,{base64.b64encode(data).decode()})"
    )


def table_metadata(
    connection: DuckDBPyConnection, relation: str, cohort: str | None, with_rows: bool = True
) -> Metadata:
    schema, name = relation.split(".") if "." in relation else ("main", relation)
    query = (
        "select column_name, data_type, comment from duckdb_columns() where schema_name = ? and table_name = ? "
        "order by column_index"
    )
    columns = connection.execute(query, [schema, name]).fetchall()
    layout = dg.MetadataValue.table_schema(dg.TableSchema([dg.TableColumn(*column) for column in columns]))
    if not with_rows:
        return {
            "dagster/column_schema": layout,
            "preview": dg.MetadataValue.md("Too large to preview: query the view."),
        }
    where, parameters = ("where cohort = ?", [cohort]) if cohort else ("", [])
    shown = [column for column, kind, _ in columns if not kind.endswith(("[]", "BLOB"))]
    quoted = ", ".join(f'"{column}"' for column in shown)
    first = connection.sql(
        f"select {quoted} from {relation} {where} limit {FEW_ROWS}", params=parameters
    ).to_arrow_table()
    count, rows = len(first), list(zip(*(column.to_pylist() for column in first[:PREVIEW_ROWS].columns), strict=True))
    if count == FEW_ROWS:
        [(count,)] = connection.execute(f"select count(*) from {relation} {where}", parameters).fetchall()
    return {
        "dagster/row_count": dg.MetadataValue.int(count),
        "dagster/column_schema": layout,
        "preview": markdown_table(shown, rows),
    }


def version_of(manifest: Manifest, tables: Collection[str], cohort: str | None, *more: object) -> str:
    return content_key([manifest.files(table, cohort) for table in sorted(tables)], *more)


def materialised(
    context: dg.AssetExecutionContext,
    key: dg.AssetKey,
    version: str,
    show: Callable[[], Mapping],
    done: Done | None = None,
) -> dg.MaterializeResult:
    """If the data is as it was, so is its metadata, and `show` is not called: a run with nothing to do stays quick."""
    partitions = [context.partition_key] if context.assets_def.partitions_def else None
    records = context.instance.fetch_materializations(
        dg.AssetRecordsFilter(key, asset_partitions=partitions), limit=1
    ).records
    last = records[0].asset_materialization if records else None
    metadata = dict(last.metadata if last and (last.tags or {}).get("dagster/data_version") == version else show())
    metadata |= {"redone": done.redone, "already current": done.current} if done else {}
    return dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=dg.DataVersion(version))
