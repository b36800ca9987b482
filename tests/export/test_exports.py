"""Each export, read back by another library or by the reader that it is meant for."""

import csv
import json
import shutil

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from lymphlake.demo.slides import write_pyramid
from lymphlake.errors import Refusal
from lymphlake.export.geojson import export_geojson
from lymphlake.export.hdf5 import export_hdf5
from lymphlake.export.morph import export_morph
from lymphlake.export.slides import Chosen
from lymphlake.export.tables import export_tables
from lymphlake.ingest.morph_cells import MORPH_FEATURES
from lymphlake.lake.spreadsheets import guarded, unguarded
from lymphlake.lake.store import Lake
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.training_sets import read_training_set
from tests.support import load, on_glass, rows, tissue, write

IDS = ["../<script>", "=1+1"]


@pytest.fixture(scope="module")
def measured(tmp_path_factory, resnet_folder):
    folder = tmp_path_factory.mktemp("exports") / "'; drop"
    write_pyramid(folder / "slides/a.tif", on_glass(tissue(480, 480).rgb, 560, 680, 40, 120))
    write_pyramid(folder / "slides/b.tif", on_glass(tissue(480, 480, 1).rgb, 560, 560, 40, 40)[::2, ::2], 0.5)
    patients = pd.DataFrame({"patient_id": IDS, "age": [50, 60]})
    write(folder, {"slides.csv": patients.assign(slide=["a", "b"]), "clinical.csv": patients})
    lake = Lake(write(folder.parent / "lake", {"lake.yaml": {"embeddings": {"weights": str(resnet_folder)}}}))
    load(lake, folder, STAGES)
    return lake, folder


@given(st.text("'=+-@\t1.a ", max_size=5))
def test_text_that_a_spreadsheet_would_run_is_guarded_and_comes_back(text):
    assert unguarded(safe := guarded(text)) == text
    assert safe[:1] not in tuple("=@\t")
    assert safe[:1] not in tuple("+-") or not set(safe[1:]) - set("1.")


def test_geojson_is_valid_and_teaches_the_network_at_the_same_coordinates(measured, tmp_path):
    lake, folder = measured
    first, _ = export_geojson(lake, Chosen(), tmp_path)
    assert first == tmp_path / folder.name / "slides/a.geojson"
    stored, nuclei = (
        json.loads(first.read_text()),
        lake.query("from nuclei where slide_id = 'slides/a.tif'").set_index("nucleus_id"),
    )
    assert (stored["type"], len(stored["features"])) == ("FeatureCollection", len(nuclei))
    for feature in stored["features"]:
        [ring], own = (
            feature["geometry"]["coordinates"],
            nuclei.loc[feature["properties"]["measurements"]["nucleus_id"]],
        )
        assert shapely.geometry.shape(feature["geometry"]).is_valid
        assert ring == [*np.stack(own.outline).tolist(), ring[0]]
        assert (feature["properties"]["objectType"], feature["properties"]["classification"]["name"]) == (
            "detection",
            own.cell_type,
        )
        assert feature["properties"]["measurements"]["area_um2"] == pytest.approx(own.area_um2)

    removed = stored["features"].pop(5)["properties"]["measurements"]["nucleus_id"]
    shutil.copy(folder / "slides/a.tif", write(tmp_path / "corrected", {"a.geojson": json.dumps(stored)}))
    [image] = read_training_set(tmp_path / "corrected")
    origin = np.array(image.name.rpartition(" ")[2].split(","), int)
    centres = [np.argwhere(image.instances == n).mean(axis=0)[::-1] + 0.5 + origin for n in range(1, len(nuclei))]
    assert np.array(centres) == pytest.approx(nuclei.drop(removed)[["x_px", "y_px"]].to_numpy(), abs=0.3)


def test_hdf5_has_clams_datasets(measured, tmp_path):
    lake, _ = measured
    export_hdf5(lake, Chosen(slide_id="slides/b.tif"), file := tmp_path / "b.h5")
    [(x, y, vector)] = rows(
        lake,
        "select x_px, y_px, embedding from tiles join tile_embeddings using (slide_id, tile_id) "
        "where slide_id like '%b.tif'",
    )
    with h5py.File(file) as stored:
        assert (stored["coords"][:].tolist(), stored["features"][:].tolist()) == ([[x, y]], [vector])
        assert (stored["coords"].attrs["patch_size"], stored["coords"].attrs["patch_level"]) == (512, 0)
    with pytest.raises(Refusal, match="nowhere"):
        export_hdf5(lake, Chosen("nowhere"), tmp_path)


def test_tables_keep_text_as_text_in_every_format(measured, tmp_path):
    lake, folder = measured
    for kind in ("parquet", "csv", "xlsx"):
        export_tables(lake, ["patients", "tile_embeddings"], kind, tmp_path, folder.name)
    assert sorted(pd.read_parquet(tmp_path / "patients.parquet").patient_id) == IDS
    assert sorted(row[1] for row in csv.reader((tmp_path / "patients.csv").open())) == ["'=1+1", IDS[0], "patient_id"]
    cells = openpyxl.load_workbook(tmp_path / "tables.xlsx")["patients"]
    assert sorted((row[1].value, row[1].data_type, row[2].value) for row in list(cells)[1:]) == [
        (IDS[0], "s", 50),
        (IDS[1], "s", 60),
    ]
    with pytest.raises(Refusal, match="no such view"):
        export_tables(lake, ["patients; drop"], "csv", tmp_path)


def test_an_exported_morph_folder_loads_with_the_same_features(measured, lake, tmp_path):
    source, folder = measured
    export_morph(source, folder.name, out := tmp_path / "deep/morph")
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["morph"]
    load(lake, out)
    before, after = (
        dict(rows(own, "select (patient_id, feature), value from features where feature_set = 'geometry'"))
        for own in (source, lake)
    )
    scales = {"px": 0.25, "px²": 0.0625}
    converted = {
        (patient, f"{ours}_{moment}"): after[patient, f"{theirs}_{moment}"] * scales.get(unit, 1)
        for theirs, ours, unit in MORPH_FEATURES
        for patient in IDS
        for moment in ("mean", "std")
    }
    assert converted == pytest.approx(before, rel=1e-5)
    assert rows(lake, "select patient_id, status from slides order by all") == [(name, "ok") for name in IDS]
    shapes = pd.read_csv(out / "Cells/cell_shapes.csv")
    assert len(list(out.glob("Cells/*/*/*.npy"))) == len(shapes)
    assert np.mean([np.load(file).sum() for file in out.glob("Cells/*/*/*.npy")]) == pytest.approx(
        shapes.ellip_area.mean(), rel=0.15
    )
