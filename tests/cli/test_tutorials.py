"""The three studies, by the commands that docs/tutorials.md gives."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from lymphlake.demo.slides import array_of, write_pyramid
from lymphlake.lake.store import Lake
from lymphlake.models.nuclei import batches, recipe
from tests.pipeline.test_analyses import METRIC
from tests.pipeline.test_predicting import with_genes
from tests.support import QUICK, clinical_table, in_process, rows, survival, tissue, value, write
from tests.test_docs import ROOT, blocks

MORPH, TMA, FINE_TUNING, EXPRESSION = blocks(ROOT / "docs/tutorials.md", "sh")


@pytest.fixture
def lake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LYMPHLAKE_HOME", raising=False)
    return Lake()


def follow(commands):
    printed = ""
    for line in commands.splitlines():
        if line.startswith("lymphlake"):
            printed += in_process(*shlex.split(line)[1:])
        else:
            subprocess.run(line, shell=True, check=True)
    return printed


def test_dlbcl_morph_is_reproduced(lake, data):
    Path("DLBCL-Morph").symlink_to(data / "tabular/dlbcl_morph")
    write(lake.root, {"lake.yaml": {"models": {"validation": {"costly_repeats": 1}, "relapse": QUICK["relapse"]}}})
    printed = follow(MORPH)
    assert "209 patients, 72 deaths" in printed
    assert "these data cannot tell whether nuclear geometry adds to the IPI" in printed

    def c_index(model, protocol):
        return value(lake, METRIC, "DLBCL-Morph", model, protocol)

    as_published = [c_index(f"cox_{name}", "paper") for name in ("geometry", "clinical", "clinical_geometry")]
    assert as_published == pytest.approx([0.608, 0.676, 0.687], abs=0.015)
    assert c_index("cox_geometry", "shuffled") == pytest.approx(0.57, abs=0.02)
    assert c_index("cox_clinical", "cross_validated") >= 0.65
    assert c_index("cox_clinical_geometry", "cross_validated") >= 0.64
    assert value(lake, "select count(*) from model_coefficients where term ilike '%angle%'") == 0


def test_a_laboratorys_own_array_is_corrected_and_measured_again(lake, resnet_folder, monkeypatch):
    write(lake.root, {"lake.yaml": {"embeddings": {"weights": str(resnet_folder)}}})
    rng, grid = (
        np.random.default_rng(0),
        pd.DataFrame([["", "", "p0"], ["", "p1", "p1"], ["", "p2", "p2"], ["p3", "p3", "p4"]]),
    )
    cores = {(r, c): tissue(256, 256, 3 * r + c).rgb for r, c in np.argwhere(grid != "")}
    write_pyramid(Path("my_tma/slides/TA1.tif"), array_of(cores, 340))
    clinical_table(survival(np.zeros(5), rng), rng).to_excel("my_tma/clinical.xlsx", index=False)
    grid.set_axis(list("ABCD")).to_excel("my_tma/cores_TA1.xlsx")
    follow(TMA)
    assert value(lake, "select count(distinct patient_id) from nuclei") == 5

    drawn = json.loads((file := Path("corrected/TA1.geojson")).read_text())
    drawn["features"] += [{"geometry": shapely.box(x, 400, x + 220, 620).__geo_interface__} for x in (400, 740)]
    file.write_text(json.dumps(drawn))
    for module, name in ((batches, "N_RENDERED"), (recipe, "CALIBRATION_BATCHES")):
        monkeypatch.setattr(module, name, 2)
    printed = follow(FINE_TUNING.replace("--steps 300", "--steps 2"))
    assert all(part in printed for part in ("Before: PQ", "After: PQ", "report/index.html"))
    assert value(lake, "select distinct weights from nuclei").startswith("lab@")


def test_expression_groups_travel_to_a_second_cohort_and_one_patient(lake):
    write(lake.root, {"lake.yaml": {"models": QUICK}})
    for seed, name in enumerate(("first", "second")):
        files = with_genes(seed, name, shift=seed)
        del files["features_x.csv"]
        write(Path(name), files)
    write(
        Path("new_patient"),
        {"cohort.yaml": files["cohort.yaml"], "expression.csv": files["expression.csv"].iloc[:, :2]},
    )
    follow(EXPRESSION)
    assert value(lake, METRIC, "first", "survival_groups", "external") > 0.62
    scores = pd.read_csv("scores.csv").set_index("model")
    assert scores.label["survival_groups"][0] in "SL"
    among = (
        "select score from predictions where analysis = 'first' and model = 'cox_expression' and patient_id = 'second0'"
    )
    assert rows(lake, among) == [(pytest.approx(scores.score["cox_expression"], abs=1e-6),)]
