"""Snapshots, gc, verify, a full disk, and a lake of format 1."""

import errno
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lymphlake.errors import Refusal
from lymphlake.lake import upkeep
from lymphlake.lake.catalog import view_sources
from lymphlake.lake.snapshots import delete_snapshot, take_snapshot
from lymphlake.lake.store import Lake
from tests.lake.test_commits import commit_patients
from tests.support import load, rows, value, write

COUNT = "select count(*) from patients"


def data_files(lake):
    return len(list(lake.root.glob("data/*/*.parquet")))


def test_a_snapshot_outlives_later_runs_gc_and_a_move(lake, tmp_path):
    commit_patients(lake, "a", 2)
    take_snapshot(lake, "paper 1")
    for n in (3, 4):
        commit_patients(lake, "a", n)
    assert upkeep.free(lake, 60) == []
    upkeep.free(lake, 0)
    assert data_files(lake) == 4
    lake = Lake(shutil.move(lake.root, tmp_path / "moved"))
    assert (value(Lake(lake.root, "paper 1"), COUNT), value(lake, COUNT)) == (2, 4)
    for name, why in (("Paper 1", "exists"), ("../up", "cannot name")):
        with pytest.raises(Refusal, match=why):
            take_snapshot(lake, name)
    delete_snapshot(lake, "paper 1")
    upkeep.free(lake, 0)
    assert data_files(lake) == 2


def test_gc_spares_what_an_open_client_reads(lake):
    commit_patients(lake, "a", 2)
    script = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1], True); print(flush=True); input(); "
        f"print(c.sql('{COUNT}').fetchall()[0])"
    )
    command = [sys.executable, "-c", script, lake.root / "lake.duckdb"]
    client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    client.stdout.readline()
    commit_patients(lake, "a", 3)
    upkeep.free(lake, 0)
    assert client.communicate("\n")[0].strip().endswith("(2,)")
    upkeep.free(lake, 0)
    assert data_files(lake) == 2


def test_verify_finds_one_changed_bit_and_the_next_run_mends_it(lake, tmp_path):
    load(lake, folder := write(tmp_path / "c", {"clinical.csv": "id,age\na,50\n"}))
    assert set(upkeep.verify(lake).values()) == {None}
    [file] = lake.manifest().files("clinical")
    content = bytearray((lake.root / file).read_bytes())
    content[40] ^= 1
    (lake.root / file).write_bytes(content)
    assert [name for name, fault in upkeep.verify(lake).items() if fault] == [file]
    upkeep.drop_damaged(lake, [file])
    load(lake, folder)
    assert set(upkeep.verify(lake).values()) == {None}
    assert rows(lake, "select age_years from patients") == [(50,)]


@pytest.mark.parametrize("room", [1000, 100_000])
def test_a_write_that_runs_out_of_room_leaves_the_last_commit_whole(lake, tmp_path, room):
    load(lake, folder := write(tmp_path / "c", {"clinical.csv": "id,age\na,50\n"}))
    write(folder, {"clinical.csv": "id,age\na,50\nb,60\n"})
    before, limits = lake.manifest(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, check=lambda error: error.errno == errno.EFBIG):
            load(lake, folder)
        assert (value(lake, COUNT), lake.manifest()) == (1, before)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    load(lake, folder)
    assert (value(lake, COUNT), set(upkeep.verify(lake).values())) == (2, {None})


def test_a_lake_of_format_1_opens_whole(tmp_path):
    lake = Lake(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old"))
    assert set(upkeep.verify(lake).values()) == {None}
    with lake.connect() as connection:
        counts = {view: len(connection.view(view).to_arrow_table()) for view in view_sources()}
    assert (counts["patients"], counts["slides"]) == (40, 2)
    assert all(counts[view] for view in ("nuclei", "ihc_scores", "expression", "model_metrics", "frozen_models"))
