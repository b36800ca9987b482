"""Kills, concurrent writers and a Dask scheduler, all with real processes on synthetic data."""

import os
import random
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

from benchmarks.common import COMMAND, command, timed
from lymphlake.demo.slides import write_pyramid
from lymphlake.lake.store import Lake
from lymphlake.lake.upkeep import verify
from lymphlake.pipeline.settings import LakeSettings
from lymphlake.pipeline.workers import client
from tests.pipeline.test_faults import contents, dask
from tests.support import QUICK, clinical_table, free_port, load, survival, tissue, write

KILLS, QUERIES = 30, 1000
SETTINGS = {"models": QUICK, "embeddings": {"weights": "/none"}}


def kills(folder):
    """Each kill comes a random time after the run's start, or after its next commit, so that every stage is hit."""
    rng, draw = np.random.default_rng(0), random.Random(0)
    write(folder / "c", {"clinical.csv": clinical_table(survival(np.zeros(40), rng), rng)})
    for number in range(3):
        write_pyramid(
            folder / f"c/slides/p{number}.tif", np.tile(tissue(300, 300, number).rgb, (1, 1 + 16 * number, 1))
        )
    whole, lake = (Lake(write(folder / name, {"lake.yaml": SETTINGS})) for name in ("whole", "killed"))
    command(COMMAND, "run", folder / "c", "--lake", whole.root)
    killed, damaged, commits = 0, 0, set()
    while killed < KILLS:
        run = subprocess.Popen(
            [COMMAND, "run", folder / "c", "--lake", lake.root], stdout=subprocess.DEVNULL, start_new_session=True
        )
        before, is_early = lake.manifest().commit, draw.random() < 0.6
        with suppress(subprocess.TimeoutExpired):
            while not is_early and lake.manifest().commit == before and run.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    run.wait(0.02)
            run.wait(draw.uniform(0.5, 8) if is_early else draw.uniform(0, 0.4))
        if run.poll() is not None:
            assert (run.returncode, contents(lake)) == (0, contents(whole))
            lake = Lake(write(folder / f"killed {killed}", {"lake.yaml": SETTINGS}))
            continue
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        killed, damaged = killed + 1, damaged + any(verify(lake).values())
        commits.add(lake.manifest().commit)
    command(COMMAND, "run", folder / "c", "--lake", lake.root)
    print(
        f"{killed} kills, after {len(commits)} different commits: `verify` failed after {damaged};",
        end=" ",
    )
    print(
        f"the finished lake equals an undisturbed one, byte for byte: {contents(lake) == contents(whole)}", flush=True
    )


def readers(folder):
    (lake := Lake(folder / "shared")).connect().close()
    script = (
        "import sys; from tests.lake.test_commits import *\nfor n in range(1, 10**6): "
        "commit_patients(Lake(sys.argv[1]), sys.argv[2], n)"
    )
    writers, failed, torn = [subprocess.Popen([sys.executable, "-c", script, lake.root, name]) for name in "ab"], 0, 0
    for _ in range(QUERIES):
        try:
            with duckdb.connect(lake.root / "lake.duckdb", read_only=True) as client:
                [(first, second)] = client.sql(
                    "select (select count(*) from patients), count(*) from clinical_other"
                ).fetchall()
            torn += first != second
        except duckdb.Error:
            failed += 1
    alive = sum(writer.poll() is None for writer in writers)
    for writer in writers:
        writer.kill()
    print(
        f"{QUERIES:,} queries during {lake.manifest().commit} commits by {alive} writers: "
        f"{failed} failed, {torn} saw half of one"
    )


def scheduler(folder):
    stages, seconds, results = ["tissue", "tiles", "nuclei"], {}, []
    write_pyramid(folder / "warm/slides/a.tif", np.tile(tissue(300, 300).rgb, (1, 56, 1)))
    for number in range(4):
        write_pyramid(
            folder / f"big/slides/{number}.tif", np.tile(tissue(512, 512, number, crowding=2).rgb, (8, 16, 1))
        )
    for count in (1, 2):
        address = f"tcp://127.0.0.1:{(port := free_port())}"
        with ExitStack() as stack:
            stack.enter_context(dask("scheduler", "--port", str(port)))
            for _ in range(count):
                stack.enter_context(dask("worker", address, "--nthreads", "1"))
            lake = Lake(write(folder / f"on {count}", {"lake.yaml": {"workers": {"scheduler": address}}}))
            stack.enter_context(client(LakeSettings.of(lake).workers, lake.root)).wait_for_workers(count)
            load(lake, folder / "warm", stages)
            seconds[count] = timed(lambda lake=lake: load(lake, folder / "big", stages))[0]
        results.append(contents(lake))
    print(
        f"Two one-thread workers: {seconds[1] / seconds[2]:.2f} times one ({seconds[1]:.1f} s); equal: "
        f"{results[0] == results[1]}"
    )


if __name__ == "__main__":
    for check in (kills, readers, scheduler):
        with TemporaryDirectory() as name:
            check(Path(name))
