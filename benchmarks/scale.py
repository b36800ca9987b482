"""A lake of 1,000 slides and 100 million nuclei, beside one of four. The rows are synthetic, and have no outlines.

The slides are real files, and go through every stage but `nuclei`, whose rows are made up in its place.
"""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml

from benchmarks.common import COMMAND, command, step_seconds, timed, watched
from lymphlake.dagster_project.launch import run_job
from lymphlake.demo.slides import write_pyramid
from lymphlake.lake.parquet import store_table
from lymphlake.lake.store import Lake
from lymphlake.lake.tables.images import FEATURE_SETS
from lymphlake.models.nuclei.weights import CELL_TYPES, find_weights
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.work import unit_of
from tests.support import load, on_glass, tissue

NUCLEI = 100_000
QUERIES = {
    "every patient's morphometry": "from patient_morphometry",
    "one slide's window": (
        "from nuclei where slide_id = 'slides/p3.tif' and x_px between 0 and 2000 and y_px between 0 and 2000"
    ),
    "a grouped scan of every nucleus": "select patient_id, cell_type, count(*), avg(area_um2) from nuclei group by all",
}


def made_up_nuclei(rng):
    columns = {c.name: rng.integers(100, 999, NUCLEI) / np.float32(16) for own in FEATURE_SETS.values() for c in own}
    columns |= {"x_px": rng.uniform(0, 10_000, NUCLEI), "y_px": np.linspace(0, 10_000, NUCLEI)}
    columns |= {"nucleus_id": np.arange(NUCLEI) + 1, "truncated": np.zeros(NUCLEI, bool)}
    return pa.table(columns | {"cell_type": rng.choice(CELL_TYPES, NUCLEI)})


def build(folder, n_slides):
    write_pyramid(first := folder / "c/slides/p0.tif", on_glass(tissue(200, 200).rgb, 256, 256, 28, 28))
    for number in range(1, n_slides):
        shutil.copy(first, first.with_stem(f"p{number}"))
    pd.DataFrame({"patient_id": [f"p{n}" for n in range(n_slides)], "age": 60}).to_csv(
        folder / "c/clinical.csv", index=False
    )
    (lake := Lake(folder / "lake")).root.joinpath("lake.yaml").write_text(
        yaml.safe_dump({"embeddings": {"weights": "/none"}})
    )
    load(lake, folder / "c", ["tissue", "tiles"])
    rows, plans = made_up_nuclei(np.random.default_rng(0)), STAGES["nuclei"](lake, "c").plans
    constants = {"cohort": "c", "region_id": "tissue", "tile_id": 1, "weights": find_weights().id}

    def unit(at):
        return unit_of(
            at, plans[at].key, store_table(lake.root, "nuclei", [rows], slide_id=at.item, **constants), plans[at].needs
        )

    with ThreadPoolExecutor(2) as pool:
        lake.commit(dict(zip(plans, pool.map(unit, plans), strict=True)))
    command(COMMAND, "run", "--lake", lake.root)
    return lake


def measure(folder, lake):
    for name, query in QUERIES.items():

        def ask(query=query):
            with lake.connect() as connection:
                connection.sql("set memory_limit = '4GB'")
                return len(connection.sql(query).to_arrow_table())

        seconds, count = timed(ask, 2)
        print(f"  {name}: {seconds:.2f} s, {count:,} rows")
    run = partial(command, COMMAND, "run", "--lake", lake.root)
    print(f"  `lymphlake run` with nothing to do: {timed(run)[0]:.1f} s")
    print(f"  Dagster's job with nothing to do, as at night: {timed(partial(run_job, lake, ['c'], True))[0]:.1f} s")
    write_pyramid(folder / "c/slides/new.tif", tissue(1000, 1000, seed=len(lake.manifest().units)).rgb)
    before, (seconds, memory, _) = step_seconds(lake), watched(run, sum)
    slowest = ", ".join(f"{step} {spent:.1f}" for step, spent in (step_seconds(lake) - before).most_common(4))
    print(f"  `lymphlake run` with one new slide: {seconds:.1f} s in {memory:.1f} GB ({slowest})", flush=True)


def main():
    for n_slides in (4, 1000):
        with TemporaryDirectory() as name:
            print(f"{n_slides:,} slides, {n_slides * NUCLEI:,} nuclei:")
            measure(Path(name), build(Path(name), n_slides))


if __name__ == "__main__":
    main()
