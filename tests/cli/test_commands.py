"""The installed command, as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from lymphlake.demo.slides import write_pyramid
from lymphlake.lake.store import Lake
from tests.support import rows, tissue, value, write

COMMAND = Path(sys.executable).with_name("lymphlake")


def lymphlake(*arguments, status=0):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory, resnet_folder):
    """The whole demo, with a plain client querying throughout."""
    lake = Lake(tmp_path_factory.mktemp("demo"))
    write(lake.root, {"lake.yaml": {"embeddings": {"weights": str(resnet_folder)}}})
    lake.connect()
    run, counts = subprocess.Popen([COMMAND, "demo", "--lake", lake.root], stdout=subprocess.PIPE, text=True), set()
    while True:
        with duckdb.connect(lake.root / "lake.duckdb", read_only=True) as client:
            counts.update(client.sql("select (select count(*) from nuclei), count(*) from model_metrics").fetchall())
        try:
            output, _ = run.communicate(timeout=1)
            break
        except subprocess.TimeoutExpired:
            continue
    assert run.returncode == 0, output
    assert len(counts) > 3
    return lake, output


def test_the_demo_finds_what_was_planted_and_nothing_where_nothing_was(demo):
    lake, output = demo
    assert "synthetic" in output
    query = (
        "select ci_low > 0.5 from model_metrics where analysis = ? and model = ? and protocol = "
        "'cross_validated' and metric in ('c_index', 'auroc') and versus is null"
    )
    for model in ("cox_geometry", "survival_groups", "cox_expression", "rr_clinical", "rr_fusion"):
        assert (value(lake, query, "synthetic_planted", model), value(lake, query, "synthetic_null", model)) == (
            True,
            False,
        ), model
    primary = "select model, difference > 0.05 and likelihood_ratio_p < 0.001 from model_comparisons where is_primary"
    assert rows(lake, primary + " and eval_cohort = 'synthetic_planted' and analysis = eval_cohort") == [
        ("cox_ipi_geometry", True)
    ]
    assert value(lake, "select count(*) from model_comparisons where is_better and eval_cohort = 'synthetic_null'") == 0


def test_attention_joins_to_nuclei_and_can_be_drawn(demo, tmp_path):
    lake, _ = demo
    attention = "from tile_attention where model = 'rr_image' and protocol = 'cross_validated'"
    assert (
        value(lake, f"select max(abs(total - 1)) from (select sum(attention) as total {attention} group by patient_id)")
        < 1e-5
    )
    assert value(
        lake, f"select count(*) from nuclei join ({attention}) using (cohort, slide_id, tile_id, patient_id)"
    ) == value(lake, "select count(*) from nuclei")
    lymphlake(
        "picture",
        "synthetic_planted",
        "TMA/HE/SYN1.tif",
        "--attention",
        "rr_image",
        "--out",
        tmp_path / "a.png",
        "--lake",
        lake.root,
    )
    assert (tmp_path / "a.png").stat().st_size > 20_000


def test_a_second_run_commits_nothing(demo):
    lake, _ = demo
    before = lake.manifest().commit
    lymphlake("run", lake.inbox / "synthetic_null", "--lake", lake.root)
    assert "stale" not in lymphlake("status", "--lake", lake.root)
    assert lake.manifest().commit == before


def test_sql_speaks_json_csv_and_plain_errors(demo):
    def sql(query, form="table", status=0):
        return lymphlake("--lake", demo[0].root, "sql", query, "--format", form, status=status)

    assert (
        json.loads(sql("select '007' as id, 1.5 as x, 'nan'::double as y, true as z from range(2)", "json"))
        == [{"id": "007", "x": 1.5, "y": None, "z": True}] * 2
    )
    assert json.loads(sql("from patients where false", "json")) == []
    assert sql("select count(*) as n from patients where cohort = 'synthetic_null'", "csv") == "n\n90\n"
    assert "synthetic_null" in sql("from cohort_summary")
    assert "nowhere" in sql("from nowhere", status=1)
    sql("select 1", "xml", status=2)


def test_a_bad_file_fails_alone_and_the_last_good_version_stays(lake, tmp_path):
    folder = write(
        tmp_path / "c", {"clinical.csv": "id,os_years,dead\na,1,1\nb,3,0\n", "features_x.csv": "id,f\na,1\nb,2\n"}
    )
    assert "2 patients, 1 deaths, median follow-up 3.0 years, 2-year survival 50%" in lymphlake(
        "run", folder, "--lake", lake.root
    )
    write(folder, {"clinical.csv": b"\0\1\2", "features_x.csv": "id,f\na,5\nb,6\n"})
    output = lymphlake("run", folder, tmp_path / "absent", "--lake", lake.root, "--no-models", status=1)
    assert all(part in output for part in ("clinical.csv: is not text", "absent: is not a folder"))
    assert rows(lake, "select value from features join patients using (patient_id) order by all") == [(5,), (6,)]
    assert "stale: clinical.csv was refused" in lymphlake("status", "--lake", lake.root)


def test_check_drafts_the_settings_that_it_needs_and_changes_nothing(tmp_path):
    folder = write(tmp_path / "c", {"clinical.csv": "id,Alter,OS,Censored\na,50,12,1\nb,60,30,0\n"})
    write_pyramid(folder / "slides/a.tif", tissue().rgb)
    before = sorted(tmp_path.rglob("*"))
    output = lymphlake("check", folder, "--lake", tmp_path / "lake", status=1)
    assert sorted(tmp_path.rglob("*")) == before
    assert all(part in output for part in ("slides: 1 of 2; not b", "no overall survival", "minutes"))
    draft = output.split("A draft cohort.yaml:")[1]
    confirmed = "\n".join(line.replace("# TO CONFIRM: ", "").split("   (")[0] for line in draft.splitlines())
    assert "2 patients, 1 deaths, median follow-up 2.5 years" in lymphlake(
        "check", write(folder, {"cohort.yaml": confirmed})
    )


def test_segment_goes_on_past_a_slide_with_no_resolution(tmp_path, data):
    output = lymphlake("segment", *sorted((data / "slides/wsi").iterdir()), "--out", tmp_path, status=1)
    assert "TS1.svs: states no usable resolution (mpp)" in output
    assert [len(pd.read_parquet(file)) > 0 for file in tmp_path.iterdir()] == [True] * 4
