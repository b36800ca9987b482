"""Loading a synthetic matrix of 60,000 genes by 1,000 samples beside pandas, querying it, and refusing oversized
input.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.common import COMMAND, command, timed, watched
from lymphlake.errors import Refusal
from lymphlake.ingest.drawings import read_drawings
from lymphlake.lake.store import Lake
from tests.ingest.test_limits import write_oversized
from tests.support import read

OURS = """
import sys, time
from pathlib import Path
from lymphlake.lake.store import Lake
from lymphlake.pipeline import inbox, tables
lake = Lake(sys.argv[1]); lake.connect(); start = time.perf_counter()
tables.ingest(lake, inbox.link(lake, Path(sys.argv[2])), "expression"); print(time.perf_counter() - start)"""


def refusal_seconds(path):
    def attempt():
        try:
            read_drawings(path) if path.stem == "a" else read(path.parent, path.name.split(".")[0])
        except Refusal:
            return
        raise AssertionError(f"{path} was not refused")

    return timed(attempt)[0]


with TemporaryDirectory() as name:
    folder, rng = Path(name), np.random.default_rng(0)
    (folder / "c").mkdir()
    columns = {f"S{n}": (rng.lognormal(1, 2, 60_000) * (rng.random(60_000) < 0.6)).round(4) for n in range(1000)}
    csv.write_csv(
        pa.table({"gene": [f"GENE{n}" for n in range(60_000)]} | columns), file := folder / "c/expression_fpkm.csv"
    )
    del columns
    _, memory, printed = watched(lambda: command(sys.executable, "-c", OURS, folder / "lake", folder / "c"))
    theirs, _ = timed(
        lambda: pd.read_csv(file).melt("gene", var_name="sample_id").to_parquet(folder / "pandas.parquet")
    )
    print(
        f"Loading {file.stat().st_size / 1e6:.0f} MB: {float(printed):.1f} s in {memory:.2f} GB, "
        f"{theirs / float(printed):.1f} times pandas ({theirs:.1f} s)"
    )
    connection = Lake(folder / "lake").connect()
    seconds, found = timed(lambda: connection.execute("from expression where gene = 'GENE31337'").fetchall())
    print(f"One gene ({len(found):,} rows): {1000 * seconds:.0f} ms")
    print(f"`lymphlake --help`: {timed(lambda: command(COMMAND, '--help'), 3)[0]:.2f} s")
    print(
        "`lymphlake sql`: "
        f"{timed(lambda: command(COMMAND, 'sql', 'from samples limit 5', '--lake', folder / 'lake'), 3)[0]:.2f} s"
    )
    write_oversized(folder / "oversized")
    print(
        f"Slowest refusal of input past a limit: {max(map(refusal_seconds, (folder / 'oversized').glob('*/*'))):.2f} s"
    )
