"""New patients through frozen models, here and from a bundle in another lake."""

import json
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest

from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake
from lymphlake.pipeline.bundles import export_bundle, import_bundle
from lymphlake.pipeline.predicting import predict
from lymphlake.report.page import model_card, write_report
from tests.pipeline.test_analyses import cohort
from tests.support import QUICK, fit, load, rows, value, write

SCORES = (
    "select model, patient_id, score, label from predictions where analysis = ? and protocol = 'external' order by all"
)


def with_genes(seed, prefix, shift=0):
    files, rng = cohort(seed, prefix, 80), np.random.default_rng(seed)
    values = (
        6
        + shift
        + rng.normal(size=(70, 80))
        + np.resize([1, -1], 70)[:, None] * files["features_x.csv"].size_um.to_numpy()
    )
    genes = (
        pd.DataFrame(values, columns=files["clinical.csv"].patient_id)
        .rename(index="G{}".format)
        .reset_index(names="gene")
    )
    return files | {"expression.csv": genes, "cohort.yaml": {"expression": {"unit": "log2"}}}


def scores(found):
    return sorted(pd.concat(found.scores)[["model", "patient_id", "score", "label"]].itertuples(index=False, name=None))


def close(expected):
    return [(model, patient, pytest.approx(score, abs=1e-6), label) for model, patient, score, label in expected]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicting")
    lake = Lake(
        write(folder / "lake", {"lake.yaml": {"models": QUICK, "analyses": {"b": {"train": ["b"], "validate": []}}}})
    )
    load(lake, write(folder / "a", with_genes(0, "trained-")))
    fit(lake, "survival", "expression")
    load(lake, write(folder / "b", with_genes(1, "new-", shift=2)))
    fit(lake)
    export_bundle(lake, "a", None, folder / "bundle.zip", partial(model_card, lake))
    return lake, folder


def test_predict_repeats_the_lakes_external_scores_and_stores_nothing(home):
    lake, folder = home
    before, found = lake.manifest(), predict(lake, folder / "b", "a")
    assert scores(found) == close(rows(lake, SCORES, "a"))
    assert {"cox_ipi_x", "survival_groups", "cox_expression"} < set(pd.concat(found.scores).model)
    assert (found.refusals, lake.manifest(), list((lake.root / "work").iterdir())) == ([], before, [])
    [cox] = predict(lake, folder / "b", "a", "cox_x").scores
    assert (cox.survival_5y < cox.survival_2y).all()
    assert cox.score.corr(cox.survival_2y, "spearman") == pytest.approx(-1)


def test_one_patient_alone_gets_the_same_score_with_their_doubts_named(home, tmp_path):
    files = with_genes(1, "new-", shift=2)
    alone = {"expression.csv": files["expression.csv"][["gene", "new-7"]], "cohort.yaml": files["cohort.yaml"]}
    found = predict(home[0], write(tmp_path / "one", alone | {"clinical.csv": "id,age\nnew-7,104\n"}), "a")
    given = pd.concat(found.scores).set_index("model")
    among = "select score from predictions where model = 'cox_expression' and patient_id = 'new-7'"
    assert given.score["cox_expression"] == pytest.approx(value(home[0], among), abs=1e-6)
    assert "age_years is 104, outside the training range" in given.warnings["cox_clinical"]
    assert "ipi is missing" in given.warnings["cox_clinical"]
    assert any("has no x" in note and "cox_x" in note for note in found.notes)


def test_features_in_other_units_are_refused(home, tmp_path):
    found = predict(home[0], write(tmp_path / "px", {"features_x.csv": "id,size_px,noise\nn,4,0\n"}), "a", "cox_x")
    assert (found.scores, found.refusals) == ([], ["cox_x cannot score px: it lacks size_um."])
    genes = with_genes(1, "n")["expression.csv"].set_index("gene").rpow(2).round().reset_index()
    counts = write(tmp_path / "counts", {"expression.csv": genes, "cohort.yaml": {"expression": {"unit": "counts"}}})
    assert "in counts" in predict(home[0], counts, "a", "cox_expression").refusals[0]
    with pytest.raises(Refusal, match="cox_x"):
        predict(home[0], tmp_path / "px", "a", "cox_y")


def test_another_lake_validates_the_bundle_even_on_a_cohort_of_the_same_name(home, lake, tmp_path):
    source, folder = home
    with zipfile.ZipFile(folder / "bundle.zip") as bundle:
        contents = {name: bundle.read(name) for name in bundle.namelist()}
    assert {name.rpartition(".")[2] for name in contents} == {"json", "md", "safetensors"}
    assert not any(b"trained-" in content for content in contents.values())
    assert "80 patients" in contents["MODEL_CARD.md"].decode()
    load(lake, write(tmp_path / "a", with_genes(1, "new-", shift=2)))
    assert import_bundle(lake, folder / "bundle.zip")[0] == "a"
    fit(lake)
    assert rows(lake, SCORES, "a") == close(rows(source, SCORES, "a"))
    assert scores(predict(lake, folder / "b", "a")) == close(rows(source, SCORES, "a"))
    differences = (
        "select model, versus, round(difference, 9) from model_comparisons where protocol = 'external' order by all"
    )
    assert rows(lake, differences) == rows(source, differences) != []
    assert "trained in another lake" in write_report(lake, tmp_path / "report")[0]


@pytest.mark.parametrize("path", ["../outside", "/etc/outside", "sub/../../outside", "link"])
def test_a_bundle_with_a_path_outside_its_folder_is_refused(home, lake, tmp_path, path):
    with zipfile.ZipFile(home[1] / "bundle.zip") as bundle:
        bundle.extractall(folder := tmp_path / "bundle")
    index = json.loads((folder / "bundle.json").read_text())
    (folder / index["models"][0]["file"]).rename(tmp_path / "outside")
    (folder / "link").symlink_to(tmp_path / "outside")
    index["models"][0]["file"] = path
    write(folder, {"bundle.json": json.dumps(index)})
    with zipfile.ZipFile(tmp_path / "slip.zip", "w") as archive:
        archive.writestr(path.replace("link", "..\\outside"), "x")
    for bundle in (folder, tmp_path / "slip.zip"):
        with pytest.raises(Refusal, match="outside its folder"):
            import_bundle(lake, bundle)
    assert lake.manifest().commit == 0


def test_every_result_traces_to_its_inputs(home):
    lake, _ = home
    assert rows(lake, "from model_metrics anti join provenance using (fit_id)") == []
    traced = (
        "select kind, name, seed, package_version from provenance join sources using (cohort, kind, sha256) "
        "where model = ? and protocol = 'external' order by all"
    )
    assert [row[:3] for row in rows(lake, traced, "cox_expression")] == [
        ("clinical", "clinical.csv", 0),
        ("cohort", "cohort.yaml", 0),
        ("expression", "expression.csv", 0),
    ]
    assert value(lake, "select distinct settings ->> '$.models.validation.bootstraps' from provenance") == "100"
