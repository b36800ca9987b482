"""Writing immutable Parquet files, named by their content."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lymphlake.keys import file_hash
from lymphlake.lake.files import put_in_place, scratch_file
from lymphlake.lake.schema import REPEATED_TEXT, TEXT
from lymphlake.lake.tables import TABLES

type Rows = pd.DataFrame | pa.Table | Iterable[pa.Table]

ROW_GROUP = 250_000


def parts_of(rows: Rows) -> Iterable[pd.DataFrame | pa.Table]:
    return [rows] if isinstance(rows, pd.DataFrame | pa.Table) else rows


def read_parquet(file: Path, name: str) -> Iterator[pa.Table]:
    """A file of the table `name`, a row group at a time."""
    with pq.ParquetFile(file) as stored:
        for group in range(stored.num_row_groups):
            yield TABLES[name].conform(stored.read_row_group(group), {})


def write_parquet(file: Path, name: str, rows: Rows, **constants: object) -> int:
    """Writes `rows` in the schema of the table `name`, and counts them.

    An iterable is streamed, so its producer answers for the key; rows given at once have theirs checked here.
    """
    table, whole, count = TABLES[name], isinstance(rows, pd.DataFrame | pa.Table), 0
    text = [field.name for field in table.arrow if field.type in (TEXT, REPEATED_TEXT)]
    with (
        pq.ParquetWriter(
            file, table.arrow, compression="zstd", use_dictionary=text, store_schema=False, write_batch_size=1 << 15
        ) as writer,
        ThreadPoolExecutor(1) as behind,  # a part is compressed while the next is made
    ):
        writing = behind.submit(int)
        for part in parts_of(rows):
            conformed = table.conform(part, constants)
            if whole:
                table.check_key(conformed)
            if len(conformed):
                writing.result()
                writing = behind.submit(writer.write_table, conformed, ROW_GROUP)
            count += len(conformed)
        writing.result()
    return count


def store_table(root: Path, name: str, rows: Rows, **constants: object) -> dict[str, str]:
    """Stores `rows` in the lake at `root`, as an entry of `Unit.files`: none, if there are no rows.

    Nobody sees the file until a commit lists it.
    """
    with scratch_file(root / "data" / name) as scratch:
        if not write_parquet(scratch, name, rows, **constants):
            return {}
        path = f"data/{name}/{file_hash(scratch)[:32]}.parquet"
        put_in_place(scratch, root / path)
    return {name: path}
