"""Expected values are from R's survival 3.5.3, by the call beside each, with s <- Surv(time, event)."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index

from lymphlake.models.survival import paper
from lymphlake.models.survival.effects import likelihood_ratio, screen
from lymphlake.models.survival.inference import cox_table, cumulative_incidence
from lymphlake.models.survival.penalised import PenalisedCox
from lymphlake.models.survival.risk import Baseline
from lymphlake.models.survival.solver import CoxProblem, NotConverged
from lymphlake.models.validation.data import CannotFit, Outcome, Prediction
from lymphlake.models.validation.metrics import Judge, Metric
from tests.support import sample, survival

TIED = Outcome(
    np.array([1, 1, 1, 0, 1, 0, 1, 1, 0, 1, 0, 0], bool), np.array([1, 2, 2, 2, 3, 4, 4, 5, 6, 7, 7, 8], float)
)
X = np.array([2.1, 0.5, 1.2, 1.2, -0.3, 0.8, 1.2, -1, 0.1, 0.4, -0.6, -1.5])
G = np.tile([1, 2], 6)


@pytest.mark.parametrize(
    ("ties", "expected"),
    [
        ("efron", (1.14679213141, 0.597974721421, -11.4826606951)),
        ("breslow", (1.13704378095, 0.598952439168, -11.6326436562)),
    ],
)
def test_the_solver_agrees_with_r(ties, expected):
    fit = CoxProblem(X[:, None], TIED, ties).fit()  # coxph(s ~ x, ties = ties)
    assert (fit.beta[0], fit.standard_errors[0], fit.loglik) == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore::lifelines.exceptions.StatisticalWarning")
@pytest.mark.parametrize("seed", range(3))
def test_the_solver_agrees_with_lifelines_with_ties_weights_and_strata(seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(200, 4)), rng.uniform(0.5, 3, 200)
    drawn = survival(x @ [0.5, -0.5, 0, 1], rng)
    outcome = Outcome(drawn.event, np.ceil(drawn.time), rng.choice(list("abc"), 200))
    frame = pd.DataFrame(x).rename(columns=str).assign(t=outcome.time, e=outcome.event, w=weights, s=outcome.cohort)
    theirs = CoxPHFitter().fit(
        frame, "t", "e", weights_col="w", strata=["s"], fit_options={"precision": 1e-12, "r_precision": 1e-15}
    )
    ours = CoxProblem(x, outcome).fit(weights=weights)
    assert [*ours.beta, *ours.standard_errors, ours.loglik] == pytest.approx(
        [*theirs.params_, *theirs.standard_errors_, theirs.log_likelihood_], abs=1e-5
    )


def test_a_count_is_that_many_rows():
    counts = np.array([2, 0, 1, 3, 1, 1, 0, 2, 1, 1, 4, 1])
    rows = np.repeat(np.arange(12), counts)
    assert CoxProblem(X[:, None], TIED, "breslow").fit(weights=counts).beta == pytest.approx(
        CoxProblem(X[rows, None], TIED.take(rows), "breslow").fit().beta
    )


def test_metrics_agree_with_r_where_an_event_is_tied_with_a_censoring():
    found = Judge.of(TIED, [5])(Prediction(X, X > 0, 1 / (1 + np.exp(-X[:, None]))))
    assert found[Metric("c_index")] == pytest.approx(0.770833333333)  # concordance(s ~ x, reverse = TRUE)
    assert found[Metric("c_index_uno")] == pytest.approx(0.754656648058)  # the same, with timewt = "n/G2"
    # With w <- rttright(s ~ 1, times = 5) and y <- time <= 5 & event:
    assert found[Metric("auc", 5)] == pytest.approx(0.761363636364)  # concordance(y ~ x, weights = w, subset = w > 0)
    assert found[Metric("brier", 5)] == pytest.approx(0.202617167981)  # weighted.mean((y - plogis(x))^2, w)
    assert Judge.of(Outcome(TIED.event, TIED.time, G), []).concordance(X) == pytest.approx(0.75)  # s ~ x + strata(g)


def test_risks_tests_and_competing_risks_agree_with_r():
    beta = 1.13704378095
    risk = Baseline.fit(beta * X, TIED, [2, 5, 9]).risk(np.array([beta]), np.array([""]))[0]
    assert risk == pytest.approx(
        [0.333146814578, 0.841779456315, np.nan], nan_ok=True
    )  # survfit(fit, data.frame(x = 1))
    assert likelihood_ratio(G[:, None] * 1.0, X[:, None], TIED).value == pytest.approx(
        4.56775275132, abs=1e-4
    )  # anova(s ~ g, s ~ g + x)
    incidence = cumulative_incidence(np.zeros(12), TIED, G).query("time_years == 7").incidence
    assert incidence.tolist() == pytest.approx(
        [0.354166666667, 0.345833333333]
    )  # survfit(Surv(time, factor(event * g)) ~ 1)


def test_net_benefit_and_the_binary_metrics_on_a_worked_example():
    risk = np.array([0.9, 0.6, 0.1, 0.7, 0.2])
    found = Judge.of(Outcome(np.array([1, 1, 1, 0, 0], bool)), [])(Prediction(risk, risk > 0.5, risk[:, None]))
    assert found[Metric("net_benefit", None, 0.25)] == pytest.approx(2 / 5 - 1 / 5 / 3)
    assert [found[Metric(name)][0] for name in ("auroc", "accuracy", "precision", "recall", "f1")] == pytest.approx(
        [1 / 2, 3 / 5, 2 / 3, 2 / 3, 2 / 3]
    )


@given(st.lists(st.tuples(st.integers(1, 6), st.booleans(), st.integers(0, 4), st.integers(0, 3)), max_size=30))
def test_harrells_c_agrees_with_lifelines_under_any_ties_and_counts(patients):
    time, event, score, counts = map(np.array, zip((0, True, 2, 1), (9, False, 2, 1), *patients, strict=True))
    rows = np.repeat(np.arange(len(time)), counts)
    ours = Judge.of(Outcome(event, time * 1.0), []).concordance(score, counts[None] * 1.0)
    assert ours == pytest.approx(concordance_index(time[rows], -score[rows], event[rows]))


def test_a_fit_that_cannot_converge_says_so():
    with pytest.raises(NotConverged, match="singular"):
        CoxProblem(np.column_stack([X, X]), TIED).fit()
    with pytest.raises(CannotFit, match="converge"):
        cox_table(pd.DataFrame({"x": -TIED.time}), TIED)


def test_resamples_that_lose_a_rare_marker_are_counted():
    rng = np.random.default_rng(0)
    outcome, marker = survival(np.zeros(60), rng), np.zeros(60)
    marker[np.flatnonzero(outcome.event)[:2]] = 1
    x = paper.design(pd.DataFrame({"a": (a := rng.normal(size=60)), "copy": a, "constant": 1, "marker": marker}))
    assert x.shape[1] == 2
    assert (
        10 < paper.optimism_corrected(x, outcome, 0, 200, 0).n_failed < 60
    )  # neither carrier is drawn 13% of the time


def test_the_elastic_net_meets_its_conditions_and_zeroes_noise():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 12))
    outcome = survival(x[:, 0], rng)
    problem, lasso = CoxProblem(x, outcome), np.full(12, 25.0)
    beta = problem.fit(lasso=lasso).beta
    slope = np.array([(problem.loglik(beta + step) - problem.loglik(beta - step)) / 2e-5 for step in 1e-5 * np.eye(12)])
    assert slope[beta != 0] == pytest.approx(25 * np.sign(beta[beta != 0]), abs=0.01)
    assert (np.abs(slope[beta == 0]) <= 25).all()
    terms = PenalisedCox(["x"], [2], l1_ratio=1).fit(sample(outcome, x=x).inputs, outcome).coefficients()
    assert terms.idxmax() == "x: 0"
    assert (terms == 0).sum() >= 4


def test_more_genes_than_patients_gives_the_plain_ridge_fit(monkeypatch):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(50, 80))
    data = sample(survival(x[:, :10].sum(axis=1), rng), x=x)
    narrowed = PenalisedCox(["x"], [2]).fit(data.inputs, data.outcome).coefficients()
    monkeypatch.setattr("lymphlake.models.survival.penalised._narrowed", lambda block: (block, None))
    assert narrowed.to_numpy() == pytest.approx(
        PenalisedCox(["x"], [2]).fit(data.inputs, data.outcome).coefficients().to_numpy(), abs=1e-6
    )


def test_a_screen_corrects_for_its_number_of_features():
    rng = np.random.default_rng(3)
    x = pd.DataFrame(rng.normal(size=(200, 60)))
    found = screen(x, survival(x[7].to_numpy(), rng))
    assert found.term[found.fdr < 0.05].tolist() == [7]
    assert (found.p_value < 0.05).sum() > 1
