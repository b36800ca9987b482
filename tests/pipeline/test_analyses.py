"""Models fitted from the views, on Dask."""

import numpy as np
import pandas as pd
import pytest

from lymphlake.lake.store import Lake
from lymphlake.pipeline.analyses.expression_quality import plan_checks
from lymphlake.pipeline.predicting import predict
from tests.support import QUICK, clinical_table, example, fit, load, rows, survival, value, write

METRIC = (
    "select value from model_metrics where analysis = ? and model = ? and protocol = ? and endpoint = 'os' and "
    "metric = 'c_index' and versus is null"
)


def cohort(seed, prefix, n=120):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=n)
    clinical = clinical_table(survival(size, rng), rng, prefix)
    clinical["cause of death"] = np.where(clinical.dead, rng.choice(["lymphoma", "other"], n, p=[0.7, 0.3]), "")
    return {
        "clinical.csv": clinical,
        "features_x.csv": pd.DataFrame(
            {"patient_id": clinical.patient_id, "size_um": size, "noise": rng.normal(size=n)}
        ),
    }


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analyses")
    a, b = cohort(0, "a"), cohort(1, "b")
    a["clinical.csv"].loc[:4, "os_years"] = None
    cohorts = {
        "a": a,
        "b": {name: pd.concat([b[name], a[name][10:30]]) for name in b},
        "new": {"features_x.csv": cohort(2, "n", 3)["features_x.csv"]},
        "pixels": {"features_x.csv": cohort(3, "x", 3)["features_x.csv"].rename(columns={"size_um": "size_px"})},
    }
    pooled = {"older": {"train": ["a", "b"], "validate": [], "where": "age_years >= 40"}}
    write(folder / "lake", {"lake.yaml": {"models": QUICK, "analyses": pooled}})
    for name, files in cohorts.items():
        load(lake := Lake(folder / "lake"), write(folder / name, files))
    fit(lake, "survival")
    return lake


def test_a_planted_feature_adds_to_the_ipi_here_and_elsewhere(fitted):
    found = rows(
        fitted,
        "select protocol, model, is_better, likelihood_ratio_p < 0.001 from model_comparisons "
        "where analysis = 'a' and is_primary order by all",
    )
    assert found == [("cross_validated", "cox_ipi_x", True, True), ("external", "cox_ipi_x", True, True)]
    difference = value(
        fitted,
        "select difference from model_comparisons where analysis = 'a' and is_primary and protocol = 'cross_validated'",
    )
    assert difference == pytest.approx(
        value(fitted, METRIC, "a", "cox_ipi_x", "cross_validated")
        - value(fitted, METRIC, "a", "ipi", "cross_validated")
    )


def test_the_other_comparisons_are_corrected_by_holm(fitted):
    found = fitted.query(
        "from model_comparisons where analysis = 'a' and protocol = 'cross_validated' and not is_primary "
        "order by p_value"
    )
    assert found.p_adjusted.tolist() == pytest.approx(
        np.minimum(1, np.maximum.accumulate(found.p_value * np.arange(len(found), 0, -1))).tolist()
    )


def test_every_metric_has_an_interval_and_every_view_its_rows(fitted):
    query = (
        "select list(distinct metric) from model_metrics "
        "where model = 'cox_x' and protocol = ? and versus is null and ci_low <= value and value <= ci_high"
    )
    expected = {
        "c_index",
        "c_index_uno",
        "auc",
        "brier",
        "observed_to_expected",
        "calibration_slope",
        "hazard_ratio",
        "net_benefit",
    }
    assert all(expected <= set(value(fitted, query, protocol)) for protocol in ("cross_validated", "external"))
    for view in (
        "model_coefficients",
        "cox_tables",
        "survival_curves",
        "calibration",
        "decision_curves",
        "feature_screens",
        "cumulative_incidence",
    ):
        assert value(fitted, f"select count(*) from {view} where analysis = 'a' and model = 'cox_x'") > 0, view
    assert (
        value(
            fitted,
            "select sum(n_at_risk) from survival_curves where analysis = 'a' and model = 'cox_x' and "
            "protocol = 'cross_validated' and time_years = 0",
        )
        == 115
    )
    assert (
        value(
            fitted,
            "select min(hazard_ratio) from cox_tables where model = 'cox_x' and cox_table = 'cause-specific: "
            "lymphoma' and term != 'ipi'",
        )
        > 1
    )


def test_who_was_left_out_and_why(fitted):
    query = (
        "select eval_cohort, excluded_because, count(*) from analysis_patients "
        "where analysis = ? and model = 'cox_x' and eval_cohort in ('a', 'b') group by all order by all"
    )
    assert rows(fitted, query, "a") == [
        ("a", "outcome unknown", 5),
        ("a", None, 115),
        ("b", "also in the training data", 20),
        ("b", None, 120),
    ]
    entered = (
        "select count(*), count(distinct patient_id), min(age_years) >= 40 from (select eval_cohort as cohort, * "
        "from predictions) join patients using (cohort, patient_id) where analysis = 'older' and model = 'cox_x'"
    )
    [(count, distinct, old_enough)] = rows(fitted, entered)
    assert count == distinct > 150
    assert old_enough
    assert rows(fitted, "select distinct eval_cohort from model_metrics where analysis = 'older'") == [("older",)]


def test_new_patients_are_scored_unless_their_features_differ(fitted):
    assert rows(
        fitted,
        "select eval_cohort, count(*) from predictions where analysis = 'a' and model = 'cox_x' group by all "
        "order by all",
    ) == [("a", 115), ("b", 120), ("new", 3)]
    assert "size_um" in value(
        fitted, "select reason from model_fits where analysis = 'a' and model = 'cox_x' and eval_cohort = 'pixels'"
    )
    assert (
        value(fitted, "select reason from model_fits where analysis = 'a' and model = 'cox_geometry'")
        == "a has no geometry."
    )


def test_a_rerun_repeats_and_new_follow_up_refits_keeping_history(lake, tmp_path, fitted):
    files = cohort(0, "a")
    files["clinical.csv"].loc[:4, "os_years"] = None
    load(lake, write(tmp_path / "a", files))
    write(lake.root, {"lake.yaml": {"models": QUICK}})
    assert fit(lake, "survival") == 5 + 1, "the fits, and the list of those skipped"
    assert (first := value(lake, METRIC, "a", "cox_x", "cross_validated")) == value(
        fitted, METRIC, "a", "cox_x", "cross_validated"
    )
    assert fit(lake, "survival") == 0
    load(lake, write(tmp_path / "a", {"features_x.csv": files["features_x.csv"].assign(noise=np.arange(120))}))
    assert fit(lake, "survival") == 3
    load(lake, write(tmp_path / "a", cohort(0, "a")))
    assert fit(lake, "survival") == 5
    assert first in [
        row[0]
        for row in rows(lake, METRIC.replace("model_metrics", "model_metrics_history"), "a", "cox_x", "cross_validated")
    ]


def test_an_outcome_in_disguise_changes_nothing_unless_it_is_named(lake, tmp_path):
    table = cohort(0, "a")["clinical.csv"].assign(response=lambda t: np.where(t.dead, "PD", "CR"))
    write(lake.root, {"lake.yaml": {"models": QUICK}})
    load(lake, write(tmp_path / "a", {"clinical.csv": table}))
    fit(lake, "relapse")
    load(lake, write(tmp_path / "a", {"clinical.csv": table.assign(second_line=table.dead)}))
    assert fit(lake, "relapse") == 0
    auroc = (
        "select value from model_metrics where model = 'rr_clinical' and endpoint = 'no_cr' and metric = 'auroc' "
        "and versus is null and protocol = 'paper'"
    )
    assert value(lake, auroc) < 0.65
    write(lake.root, {"lake.yaml": {"models": QUICK | {"relapse": QUICK["relapse"] | {"predictors": ["second_line"]}}}})
    fit(lake, "relapse")
    assert value(lake, auroc) > 0.95
    assert (
        value(lake, "select arg_max(term, permutation_importance) from model_coefficients where model = 'rr_clinical'")
        == "second_line"
    )


def test_expression_joins_mutations_and_is_refused_where_genes_are_lacking(lake, tmp_path):
    rng = np.random.default_rng(9)
    files = cohort(0, "a")
    ids, risk = files["clinical.csv"].patient_id, files.pop("features_x.csv").size_um.to_numpy()
    genes = ["MYC", "IRF4", *(f"GENE{n}" for n in range(98))]
    matrix = pd.DataFrame(
        8 + rng.normal(size=(100, 120)) + np.linspace(-1, 1, 100)[:, None] * risk, columns=ids
    ).assign(gene=genes)[["gene", *ids]]
    mutated = pd.DataFrame(rng.integers(2, size=(2, 120)), columns=ids).assign(gene=["TP53", "MYD88"])[["gene", *ids]]
    write(
        lake.root,
        {"lake.yaml": {"models": QUICK | {"expression": {"genes": "panel.txt"}}}, "panel.txt": "\n".join(genes[:90])},
    )
    load(lake, write(tmp_path / "a", files | {"expression_log2.csv": matrix, "mutations.csv": mutated}))
    load(lake, write(tmp_path / "few_genes", {"expression_log2.csv": matrix[:45]}))
    fit(lake, "expression")
    assert value(lake, "select count(*) from expression") == 145 * 120
    for model in (
        "survival_groups",
        "cox_expression",
        "cox_ipi_survival_groups",
        "cox_mutations_survival_groups",
        "cox_mutations_expression",
    ):
        assert value(lake, METRIC, "a", model, "cross_validated") > 0.62
    assert "50% of the model's 90 genes" in value(
        lake,
        "select reason from model_fits where model = 'cox_expression' and eval_cohort = 'few_genes' and analysis = 'a'",
    )
    terms = value(
        lake, "select list(term) from cox_tables where cox_table = 'multivariable' and protocol = 'cross_validated'"
    )
    assert {"ipi", "TP53 mutated", "MYD88 mutated", "MYC log2 expression", "IRF4 log2 expression"} < set(terms)
    assert rows(lake, "select distinct protocol from survival_curves where \"grouping\" like '%no prediction'") == [
        ("apparent",)
    ]
    assert rows(
        lake,
        "select count(*) from survival_group_genes where in_final_model and split = 'S/L' and gene not in ?",
        genes[90:],
    ) == [(60,)]
    plan_checks(lake).run()
    assert value(lake, "select count(pc1) from expression_quality") == 240


def test_lenz_chop_predicts_r_chop(lake, data, tmp_path):
    write(lake.root, {"lake.yaml": {"models": QUICK}})
    for name in ("lenz_chop", "lenz_rchop"):
        load(lake, example(name, data / "tabular/lenz2008", tmp_path))
    fit(lake, "expression")
    assert value(lake, METRIC, "lenz_chop", "survival_groups", "external") == pytest.approx(0.63, abs=0.03)
    assert value(lake, METRIC, "lenz_chop", "cox_expression", "external") >= 0.675
    again = pd.concat(predict(lake, tmp_path / "lenz_rchop", "lenz_chop").scores)
    both = lake.query("from predictions where analysis = 'lenz_chop' and protocol = 'external'").merge(
        again, on=["model", "patient_id"]
    )
    assert (both.model == "survival_groups").sum() == 233
    assert both.score_x.to_numpy() == pytest.approx(both.score_y.to_numpy(), abs=1e-6)


def test_a_change_in_who_passes_where_refits(lake, tmp_path):
    clinical = cohort(0, "a")["clinical.csv"].assign(regimen="R-CHOP")
    write(lake.root, {"lake.yaml": {"models": QUICK, "analyses": {"a": {"train": "a", "where": "regimen = 'R-CHOP'"}}}})
    for others in (0, 20):
        clinical.loc[: others - 1, "regimen"] = "R-CHOP-14"
        load(lake, write(tmp_path / "a", {"clinical.csv": clinical}))
        fit(lake, "survival")
        assert value(lake, "select n_patients from frozen_models where model = 'ipi'") == 120 - others


def test_a_feature_that_marks_the_tma_is_named_in_the_views(lake, tmp_path):
    rng = np.random.default_rng(0)
    array = np.repeat(np.arange(5), 30)
    clinical = clinical_table(survival(0.6 * (array - 2), rng), rng)[["patient_id", "os_years", "dead"]]
    ids = clinical[["patient_id"]]
    features = ids.assign(tint=array + rng.normal(0, 0.1, 150), size=rng.normal(size=150))
    cores = ids.assign(tma_id=array, row=range(150), col=0)
    write(lake.root, {"lake.yaml": {"models": QUICK}})
    load(lake, write(tmp_path / "a", {"clinical.csv": clinical, "features_x.csv": features, "cores.csv": cores}))
    fit(lake, "survival")
    query = "select batch_kind, batch_features, c_index - c_index_batches_held_out from batch_checks where flagged"
    [(kind, named, lost)] = rows(lake, query)
    assert (kind, named.split()[0]) == ("tma", "tint")
    assert lost > 0.1
    assert "tint" in value(lake, "select message from model_notes where guard = 'batch'")
