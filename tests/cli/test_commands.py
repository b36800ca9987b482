"""The installed command, as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from shapely.geometry import shape

from lymphlake.demo.slides import array_of, write_pyramid
from lymphlake.lake.store import Lake
from lymphlake.models.validation.data import CannotFit
from lymphlake.pipeline.analyses.matching import inputs_for, stored_model
from lymphlake.pipeline.analyses.study import Selection, Study
from lymphlake.pipeline.predicting import chosen_models
from tests.report.browsing import check_numbers, opened
from tests.support import in_process, rows, tissue, value, write
from tests.test_docs import PAGES, ROOT, blocks

COMMAND = Path(sys.executable).with_name("lymphlake")
FEWER_TRIALS = {"validation": {"bootstraps": 100}, "relapse": {"trials": 12}}


def lymphlake(*arguments, status=0):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory, resnet_folder):
    """The demo, with a plain client querying throughout."""
    lake = Lake(tmp_path_factory.mktemp("demo"))
    write(lake.root, {"lake.yaml": {"embeddings": {"weights": str(resnet_folder)}, "models": FEWER_TRIALS}})
    lake.connect()
    run, counts = subprocess.Popen([COMMAND, "demo", "--lake", lake.root], stdout=subprocess.PIPE, text=True), set()
    while True:
        with duckdb.connect(lake.root / "lake.duckdb", read_only=True) as client:
            counts.update(client.sql("select (select count(*) from nuclei), count(*) from model_metrics").fetchall())
        try:
            output, _ = run.communicate(timeout=3)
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


def test_a_model_refuses_cells_that_another_release_measured_with_the_same_weights(demo, monkeypatch):
    lake, _ = demo
    frozen = stored_model(lake.root / chosen_models(lake, "synthetic_planted", "cox_geometry", "os").file.item())
    selection = Selection(lake.root, ("synthetic_null",), None, frozen.settings.model_dump_json(), "")
    assert len(inputs_for(frozen, Study(selection), [])["geometry"]) > 40
    monkeypatch.setattr("lymphlake.pipeline.analyses.blocks.CELL_METHOD", 0)
    with pytest.raises(CannotFit, match=r"measured otherwise.*with method 0"):
        inputs_for(frozen, Study(selection), [])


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
    in_process(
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


def test_the_demos_array_is_found_upside_down_and_scored_as_planted(demo):
    lake, _ = demo
    assert rows(
        lake,
        "select orientation, count(*) from tma_orientations "
        "where is_chosen and slide_id like '%SYN1.tif' and cohort = 'synthetic_planted' group by all",
    ) == [("rotate_180", 6)]
    errors = (
        "select max(abs(s.percent_positive - p.recorded_percent)), count(*) from ihc_pairs as p "
        "join ihc_scores as s using (cohort, patient_id) where item = stain"
    )
    assert rows(lake, errors) == [(pytest.approx(0, abs=7), 45 * 5)]
    assert (
        value(lake, "select status from model_fits where model = 'cox_ihc' and protocol = 'cross_validated'")
        == "fitted"
    )


def test_the_demos_report_shows_what_the_views_hold(demo, page):
    lake, output = demo
    assert str(lake.root / "report/index.html") in output
    answers = dict(
        zip(
            *(
                opened(page, lake.root / "report").locator(f".answer {part}").all_inner_texts()
                for part in ("h2", ".headline")
            ),
            strict=True,
        )
    )
    assert "nuclear geometry adds to the IPI" in answers["synthetic_planted synthetic"]
    assert "cannot tell" in answers["synthetic_null synthetic"]
    assert check_numbers(page, lake.root / "report", lake) > 60
    before = page.locator(".zoom svg").first.bounding_box()["width"]
    page.locator("input[type=range]").first.fill("400")
    assert page.locator(".zoom svg").first.bounding_box()["width"] > 3.5 * before


def test_the_manuals_queries_and_notebook_run_on_the_demo(demo, monkeypatch):
    lake, _ = demo
    empty = [query for page in PAGES for query in blocks(page, "sql") if not rows(lake, query)]
    assert [query for query in empty if "data_issues" not in query] == []
    monkeypatch.setenv("LYMPHLAKE_HOME", str(lake.root))
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells, names = json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"], {}
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), names)
    assert names["answers"].is_better[["synthetic_planted", "synthetic_null"]].tolist() == [True, False]
    assert names["curves"]["large"].median_survival_time_ < names["curves"]["small"].median_survival_time_


def test_a_new_patients_slide_is_scored_by_every_family(demo, tmp_path):
    lake, _ = demo
    for name, area in (("small", 26), ("large", 64)):
        write_pyramid(tmp_path / f"new/slides/{name}.tif", array_of({(0, 0): tissue(tumour_area_um2=area).rgb}))
    write(
        tmp_path / "new",
        {
            "clinical.csv": (
                "id,age,sex,stage,ecog,ldh_elevated,extranodal_sites\nsmall,60,F,2,1,0,1\nlarge,60,F,2,1,0,1\n"
            )
        },
    )
    in_process(
        "predict", tmp_path / "new", "--analysis", "synthetic_planted", "--out", tmp_path / "s.csv", "--lake", lake.root
    )
    scores = pd.read_csv(tmp_path / "s.csv").pivot(index="model", columns="patient_id", values="score")
    assert (scores.large > scores.small)[["cox_ipi_geometry", "rr_nuclei"]].all()
    assert scores.loc[["rr_image", "rr_fusion", "rr_clinical"]].notna().all(axis=None)


def test_cores_and_attention_are_exported_for_qupath(demo, tmp_path):
    in_process(
        "export",
        "geojson",
        "--cohort",
        "synthetic_planted",
        "--slide",
        "TMA/HE/SYN1.tif",
        "--out",
        tmp_path / "a.geojson",
        "--lake",
        demo[0].root,
    )
    for kind, object_type in (("cores", "annotation"), ("attention", "tile")):
        features = json.loads((tmp_path / f"a.{kind}.geojson").read_text())["features"]
        assert [(f["properties"]["objectType"], shape(f["geometry"]).is_valid) for f in features] == [
            (object_type, True)
        ] * 60


def test_dearray_needs_no_lake(demo, tmp_path):
    assert "60 cores, in 7 rows and 10 columns" in in_process(
        "dearray", demo[0].inbox / "synthetic_planted/TMA/MYC/SYN1.tif", "--out", tmp_path / "c.csv"
    )
    cores = pd.read_csv(tmp_path / "c.csv")
    assert cores[["x_px", "y_px"]].to_numpy() == pytest.approx(512 * cores[["col", "row"]].to_numpy() + 256, abs=25)
    assert cores.radius_px[0] == pytest.approx(176, rel=0.1)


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
    assert "2 patients, 1 deaths, median follow-up 3.0 years, 2-year survival 50%" in in_process(
        "run", folder, "--lake", lake.root
    )
    write(folder, {"clinical.csv": b"\0\1\2", "features_x.csv": "id,f\na,5\nb,6\n"})
    output = in_process("run", folder, tmp_path / "absent", "--lake", lake.root, "--no-models", status=1)
    assert all(part in output for part in ("clinical.csv: is not text", "absent: is not a folder"))
    assert rows(lake, "select value from features join patients using (patient_id) order by all") == [(5,), (6,)]
    assert "stale: clinical.csv was refused" in in_process("status", "--lake", lake.root)


def test_check_drafts_the_settings_that_it_needs_and_changes_nothing(tmp_path):
    folder = write(tmp_path / "c", {"clinical.csv": "id,Alter,OS,Censored\na,50,12,1\nb,60,30,0\n"})
    write_pyramid(folder / "slides/a.tif", tissue().rgb)
    before = sorted(tmp_path.rglob("*"))
    output = in_process("check", folder, "--lake", tmp_path / "lake", status=1)
    assert sorted(tmp_path.rglob("*")) == before
    assert all(part in output for part in ("slides: 1 of 2; not b", "no overall survival", "minutes"))
    draft = output.split("A draft cohort.yaml:")[1]
    confirmed = "\n".join(line.replace("# TO CONFIRM: ", "").split("   (")[0] for line in draft.splitlines())
    assert "2 patients, 1 deaths, median follow-up 2.5 years" in in_process(
        "check", write(folder, {"cohort.yaml": confirmed})
    )


def test_segment_goes_on_past_a_slide_with_no_resolution(tmp_path, data):
    output = lymphlake("segment", *sorted((data / "slides/wsi").iterdir()), "--out", tmp_path, status=1)
    assert "TS1.svs: states no usable resolution (mpp)" in output
    assert [len(pd.read_parquet(file)) > 0 for file in tmp_path.iterdir()] == [True] * 4


def test_the_network_leaves_no_telemetry(tmp_path, monkeypatch):
    """With it on, ONNX Runtime writes a device id and a queue of events under the home folder."""
    for name in ("CI", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    write_pyramid(tmp_path / "a.tif", tissue().rgb)
    assert "nuclei" in lymphlake("segment", tmp_path / "a.tif", "--out", tmp_path)
    assert list(home.rglob("*")) == []
