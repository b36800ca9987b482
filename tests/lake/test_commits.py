import json
import shutil
import subprocess
import sys
import threading

import duckdb
import pandas as pd
import pytest

import lymphlake
from lymphlake.errors import Refusal
from lymphlake.lake.catalog import view_sources
from lymphlake.lake.manifest import Unit, UnitId
from lymphlake.lake.parquet import store_table
from lymphlake.lake.store import Lake
from tests.support import load, rows, value, write

CONTRACT = {
    "patients": "cohort patient_id age_years sex stage ecog",
    "outcomes": "cohort patient_id os_years os_event pfs_years pfs_event relapsed_refractory",
    "risk_scores": "cohort patient_id ipi ipi_computed r_ipi_group nccn_ipi hans double_expressor double_hit",
    "slides": "cohort slide_id patient_id stain mpp status error",
    **dict.fromkeys(["tma_cores", "regions", "tiles", "tile_embeddings"], "cohort slide_id patient_id"),
    "nuclei": "cohort slide_id patient_id nucleus_id x_px y_px cell_type area_um2 outline",
    **dict.fromkeys(["patient_morphometry", "cell_densities"], "cohort patient_id"),
    "ihc_scores": "cohort patient_id stain percent_positive",
    "features": "cohort patient_id feature_set feature value unit",
    "expression": "cohort sample_id patient_id gene value unit",
    "mutations": "cohort patient_id gene",
    "data_issues": "cohort severity file row column message",
    "model_metrics": (
        "analysis model endpoint protocol eval_cohort metric horizon_years versus value ci_low ci_high "
        "n_patients n_events"
    ),
    "predictions": "analysis model endpoint protocol eval_cohort patient_id score label",
}


def commit_patients(lake, cohort, n):
    files = store_table(lake.root, "clinical", pd.DataFrame({"patient_id": map(str, range(n))}), cohort=cohort)
    files |= store_table(lake.root, "clinical_other", pd.DataFrame({"patient_id": map(str, range(n))}), cohort=cohort)
    lake.commit({UnitId("clinical", cohort): Unit(str(n), files)})


def test_an_empty_lake_has_every_view_typed_and_described(tmp_path):
    connection = lymphlake.connect(tmp_path / "new")
    for view in view_sources():
        assert connection.sql(f"from {view}").fetchall() == []
    for view, columns in CONTRACT.items():
        assert set(columns.split()) <= set(connection.view(view).columns)
    assert connection.sql(
        "select typeof(any_value(os_event)), typeof(any_value(patient_id)) from outcomes"
    ).fetchall() == [("BOOLEAN", "VARCHAR")]
    undescribed = (
        "select table_name, column_name from duckdb_columns() "
        "where database_name = 'lake' and schema_name = 'main' and comment is null"
    )
    assert connection.sql(undescribed).fetchall() == []


def test_the_views_are_read_only(lake):
    with pytest.raises(duckdb.Error, match="read-only"):
        lake.connect().execute("drop view patients")


@pytest.mark.parametrize(
    ("bad", "why"),
    [({"patient_id": ["a", "a"]}, "repeat the key"), ({"height": [1]}, "no column"), ({"stage": [2.5]}, "truncated")],
)
def test_a_write_must_fit_its_schema(lake, bad, why):
    with pytest.raises(ValueError, match=why):
        store_table(lake.root, "clinical", pd.DataFrame(bad), cohort="a")


def test_a_plain_client_never_fails_or_sees_half_a_commit_under_two_writers(lake):
    commit_patients(lake, "first", 1)
    script = (
        "import sys; from tests.lake.test_commits import *\nfor n in range(1, 16): "
        "commit_patients(Lake(sys.argv[1]), sys.argv[2], n)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, lake.root, name]) for name in "ab"]
    seen = set()
    while any(writer.poll() is None for writer in writers):
        with duckdb.connect(lake.root / "lake.duckdb", read_only=True) as client:
            [(patients, others)] = client.sql(
                "select (select count(*) from patients), count(*) from clinical_other"
            ).fetchall()
        assert patients == others
        seen.add(patients)
        threading.Event().wait(0.02)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert len(seen) > 3
    assert value(lake, "select count(*) from patients") == 31


def test_an_open_connection_keeps_its_commit(lake):
    commit_patients(lake, "a", 2)
    connection = lake.connect()
    commit_patients(lake, "a", 5)
    assert connection.sql("select count(*) from patients").fetchall() == [(2,)]
    assert value(lake, "select count(*) from patients") == 5


def test_a_commit_cut_off_before_it_was_published_is_finished_by_the_next_reader(lake, monkeypatch):
    commit_patients(lake, "a", 2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Lake, "_point_at", lambda *_: 1 / 0)
        commit_patients(lake, "a", 3)
    assert value(lake, "select count(*) from patients") == 3


def test_a_moved_lake_opens_whatever_its_folder_is_called(lake, tmp_path):
    commit_patients(lake, "a", 3)
    moved = shutil.move(lake.root, tmp_path / "it's [here] cohort=7 *")
    assert rows(Lake(moved), "select cohort, count(*) from patients group by all") == [("a", 3)]


def test_a_newer_format_is_refused_by_name(lake):
    file = lake.root / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    with pytest.raises(Refusal, match="format 2"):
        lake.connect()


def test_what_was_derived_from_a_changed_fact_is_dropped(lake):
    source, middle, end = (UnitId(stage, "a") for stage in ("source", "middle", "end"))
    lake.commit(
        {
            source: Unit("1", provides={"x": "1"}),
            middle: Unit("1", provides={"y": "1"}, needs={"x": "1"}),
            end: Unit("1", needs={"y": "1"}),
        }
    )
    assert len(lake.manifest().units) == 3
    lake.commit({source: Unit("2", provides={"x": "2"})})
    assert list(lake.manifest().units) == [source]


def test_names_and_ids_stay_text(lake, tmp_path):
    for name in ("2024", "abc", "'; drop view patients; --"):
        load(
            lake,
            write(
                tmp_path / name,
                {
                    "clinical.csv": "patient_id,age\n007,50\n7,51\n1e3,52\nNA,53\n",
                    "features_x.csv": "id,f\n007,1\n7,2\n1e3,3\nNA,4\n",
                },
            ),
        )
    found = rows(
        lake,
        "select cohort, list(patient_id order by value) from patients "
        "join features using (cohort, patient_id) group by all order by all",
    )
    assert found == [(name, ["007", "7", "1e3", "NA"]) for name in ("'; drop view patients; --", "2024", "abc")]
