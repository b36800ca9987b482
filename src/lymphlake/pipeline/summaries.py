"""A slide's cells in few rows, so that no patient's figure needs a scan of them all."""

from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lymphlake.lake.store import DUCKDB_CONFIG
from lymphlake.lake.tables.images import FEATURE_SETS

SUMS = ", ".join(
    f"""struct_pack(
        feature_set := '{name}', feature := '{c.name}', unit := nullif('{c.unit or ""}', ''),
        n_measured := count({c.name}) filter (not truncated),
        total := fsum({c.name}::double) filter (not truncated),
        total_squares := fsum({c.name}::double * {c.name}) filter (not truncated)
    )"""
    for name, columns in FEATURE_SETS.items()
    for c in columns
)
QUERIES = {
    "nucleus_moments": f"""
        select * exclude (sums), unnest(sums, recursive := true)
        from (
            select region_id, cell_type, area_um2 >= ? as is_large, weights, count(*) as n_nuclei, [{SUMS}] as sums
            from cells
            group by region_id, cell_type, is_large, weights
        )
        order by all""",
    "ihc_counts": """
        select region_id, is_large, compartment, floor(100 * od::double)::int as od_hundredths, weights,
            count(*) as n_cells
        from (
            select region_id, area_um2 >= ? as is_large, weights,
                unnest(['nucleus', 'ring']) as compartment, unnest([nucleus_od, ring_od]) as od
            from cells
        )
        where od is not null
        group by all
        order by all""",
}


def summarise(file: Path, table: str, large_um2: float) -> pd.DataFrame:
    """The rows of `table` for one slide's file of cells."""
    with pq.ParquetFile(file) as cells, duckdb.connect(config=DUCKDB_CONFIG | {"threads": 1}) as connection:
        schema = pa.schema([field for field in cells.schema_arrow if field.name != "outline"])
        connection.register(
            "cells", pa.RecordBatchReader.from_batches(schema, cells.iter_batches(columns=schema.names))
        )
        return connection.execute(QUERIES[table], [large_um2]).df()
