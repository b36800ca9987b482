"""Workers that hang or die, runs that are killed, and files that come and go."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from lymphlake.demo.slides import write_pyramid
from lymphlake.lake import upkeep
from lymphlake.lake.manifest import UnitId
from lymphlake.lake.store import Lake
from lymphlake.pipeline import inbox, slides, tables
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.slide_tasks import SlideTask
from lymphlake.pipeline.staleness import stale_cohort
from lymphlake.pipeline.work import Job, Plan, Work
from lymphlake.pipeline.workers import local_workers
from tests.pipeline.test_images import NUCLEI, scene, with_slides
from tests.support import free_port, load, on_glass, rows, tissue, value, wait_for, write

LOAD = (
    "import sys, pathlib; from lymphlake.pipeline.loading import Lake, load; "
    f"load(Lake(sys.argv[1]), pathlib.Path(sys.argv[2]), {NUCLEI})"
)


def contents(lake):
    """A file is named by its hash, so equal names are equal bytes."""
    return {at: unit.files for at, unit in lake.manifest().units.items()}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """Three slides, one of them in two parts, and the lake that an undisturbed run makes of them."""
    folder = tmp_path_factory.mktemp("faults")
    wide = on_glass(tissue(120, 9300).rgb, 220, 9400, 50, 50)
    write(with_slides(folder / "c", a=scene(1), b=scene(2), wide=wide), {"clinical.csv": "id,age\na,50\nb,60\n"})
    load(lake := Lake(folder / "lake"), folder / "c", NUCLEI)
    return folder / "c", lake


def test_a_run_killed_at_any_moment_ends_as_an_undisturbed_one(reference, lake):
    (folder, undisturbed), rng = reference, random.Random(0)
    write(lake.root, {"lake.yaml": {"workers": {"count": 1}}})
    for commits in (1, 3, 5):
        run = subprocess.Popen([sys.executable, "-c", LOAD, lake.root, folder], start_new_session=True)
        wait_for(lambda commits=commits: lake.manifest().commit >= commits, pause=0.01)
        time.sleep(rng.uniform(0, 0.2))
        os.killpg(run.pid, signal.SIGKILL)
        assert run.wait() == -signal.SIGKILL
        assert set(upkeep.verify(lake).values()) == {None}
    (lake.root / "lake.yaml").unlink()
    load(lake, folder, NUCLEI)
    assert contents(lake) == contents(undisturbed)


def test_a_large_slide_resumes_at_its_unfinished_part(reference, lake, monkeypatch):
    load(lake, reference[0], NUCLEI[:3])
    first, second = STAGES["nuclei"](lake, "c").plans[UnitId("nuclei", "c", "slides/wide.tif")].job().parts
    first()
    monkeypatch.setattr(SlideTask, "_open", None)
    first()
    with pytest.raises(TypeError):
        second()


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    process = subprocess.Popen(
        [*command, "--dashboard-address", "127.0.0.1:0"], start_new_session=True, stderr=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_scheduler_gives_the_local_result_though_a_worker_is_killed(reference, lake):
    folder, undisturbed = reference
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    write(lake.root, {"lake.yaml": {"workers": {"scheduler": address}}})
    worker = ("worker", address, "--no-nanny", "--nthreads", "2")
    with dask("scheduler", "--port", str(port)), dask(*worker), dask(*worker) as doomed:
        run = subprocess.Popen([sys.executable, "-c", LOAD, lake.root, folder])
        wait_for(lambda: lake.manifest().files("tiles"), pause=0.01)
        time.sleep(0.3)
        os.kill(doomed.pid, signal.SIGKILL)
        assert run.wait(120) == 0
    assert contents(lake) == contents(undisturbed)


def test_a_task_that_hangs_fails_alone(lake):
    write(lake.root, {"lake.yaml": {"workers": {"task_minutes": 0.01}}})
    plans = {UnitId("test", "c", str(n)): Plan("k", lambda n=n: Job(lambda: time.sleep(600 * n) or {})) for n in (0, 1)}
    failed = {}
    Work(
        lake, "test", plans, lambda _: False, lambda at, why: failed.update({at.item: why}) or {}, on_slides=True
    ).run()
    assert list(failed) == ["1"]
    assert "hung" in failed["1"]


def test_each_gpu_gets_one_worker_and_a_share_of_the_cores():
    assert [(own["env"], own["nthreads"]) for own in local_workers(8, ["2", "5"])] == [
        ({"CUDA_VISIBLE_DEVICES": device}, 4) for device in "25"
    ]
    assert [own["nthreads"] for own in local_workers(3, [])] == [1, 1, 1]


def test_slides_on_a_share_that_goes_and_comes_back_are_not_measured_again(lake, tmp_path, monkeypatch):
    with_slides(tmp_path / "share", a=scene())
    (folder := write(tmp_path / "c", {"clinical.csv": "id,age\na,50\n"})).joinpath("slides").mkdir()
    (folder / "slides/batch").symlink_to(tmp_path / "share/slides")
    load(lake, folder, NUCLEI)
    before = lake.manifest().files("nuclei")
    monkeypatch.setattr(Work, "_attempts", None)
    shutil.move(tmp_path / "share", tmp_path / "unmounted")
    load(lake, folder, NUCLEI)
    assert lake.manifest().files("nuclei") == before
    assert "leads nowhere" in value(lake, "select message from data_issues where severity = 'error'")
    (tmp_path / "share/slides").mkdir(parents=True)  # an empty mount point cannot be told from a removed slide
    load(lake, folder, NUCLEI)
    assert lake.manifest().files("nuclei") == []
    shutil.copy(tmp_path / "unmounted/slides/a.tif", tmp_path / "share/slides")
    load(lake, folder, NUCLEI)
    assert lake.manifest().files("nuclei") == before != []


def test_an_unattended_run_leaves_files_that_are_still_arriving(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "SETTLE_S", 1.5)
    load(lake, folder := write(tmp_path / "c", {"clinical.csv": "id,age\na,50\nb,60\n"}))
    write_pyramid(folder / "slides/a.tif", scene())
    time.sleep(1.6)
    write(folder, {"slides/b.tif": "half a slide", "clinical.csv": "id,age\na,5"})
    inbox.note_started(lake, "c")
    tables.ingest(lake, "c", "clinical", unattended=True)
    slides.ingest_slides(lake, "c", unattended=True)
    inbox.note_finished(lake, "c")
    assert rows(lake, "select slide_id, (select count(*) from patients) from slides") == [("slides/a.tif", 2)]
    assert inbox.changes(lake, "c"), "so that the sensor comes back for them"


def test_status_names_the_files_that_have_changed(lake, tmp_path):
    load(lake, folder := write(tmp_path / "c", {"clinical.csv": "id,age\na,50\n", "notes.txt": "x"}))
    inbox.note_finished(lake, "c")
    write(folder, {".hidden": "x", "features_x.csv.part": "x"})
    assert list(stale_cohort(lake, "c")) == []
    write(folder, {"clinical.csv": "id,age\na,51\n", "features_x.csv": "id,f\na,1\n"}).joinpath("notes.txt").unlink()
    assert list(stale_cohort(lake, "c")) == ["new: features_x.csv; changed: clinical.csv; removed: 1 files."]
