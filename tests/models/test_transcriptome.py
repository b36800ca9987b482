import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_classifiers_train, check_estimators_pickle

from lymphlake.models.settings import ExpressionSettings
from lymphlake.models.survival.penalised import PenalisedCox
from lymphlake.models.transcriptome.groups import SurvivalGroups, outcome_groups
from lymphlake.models.transcriptome.naive_bayes import GeometricNB
from lymphlake.models.transcriptome.quality import sample_quality
from lymphlake.models.transcriptome.scales import to_log2, within_sample_ranks
from lymphlake.models.transcriptome.selection import rank_genes
from lymphlake.models.transcriptome.times import estimated_times
from lymphlake.models.validation.data import Outcome
from lymphlake.models.validation.engine import HeldOut
from lymphlake.models.validation.metrics import Metric
from lymphlake.models.validation.splits import repeated_folds
from tests.support import sample, survival


def groups(**settings):
    return SurvivalGroups(ExpressionSettings(**settings), [2])


def test_estimated_times_on_a_worked_example():
    """The curve falls to 0.8, 0.6, 0.4 and 0 at 2, 3, 4 and 10. Its median is 4, and its mean 2 + 0.8 + 0.6 + 2.4."""
    time, event = np.array([1.0, 2, 3, 4, 6, 10]), np.array([0, 1, 1, 1, 0, 1], bool)
    assert estimated_times(time, event) == pytest.approx([5.8, 2, 3, 4, 6 + 4 * 0.4 / 0.4, 10])


@pytest.mark.parametrize("early", ["median", "half_mean"])
@pytest.mark.parametrize("log_hazard", [-2, 0, 1])
def test_an_estimate_is_never_below_the_observed_time(early, log_hazard):
    outcome = survival(np.full(300, log_hazard), np.random.default_rng(0))
    assert (estimated_times(outcome.time, outcome.event, early) >= outcome.time).all()


def test_with_few_deaths_there_are_fewer_groups_and_a_reason():
    outcome = survival(np.full(120, -2.0), np.random.default_rng(0))
    found, _, notes = outcome_groups(outcome, ExpressionSettings())
    assert set(found) == {"SS", "SL", "L"}
    assert all(part in " ".join(notes) for part in ("never reached", "LS/LL cannot be split"))


def test_labels_are_those_of_gaussian_nb_and_20000_genes_do_not_underflow():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(80, 20_000)), rng.random(80) < 0.4
    x[y] += 0.02
    ours = GeometricNB().fit(x[:50], y[:50])
    assert (ours.predict(x[40:]) == GaussianNB(priors=[0.5, 0.5]).fit(x[:50], y[:50]).predict(x[40:])).all()
    assert (np.abs(ours.predict_proba(x) - 0.5) < 0.2).all()


def test_the_classifier_is_one_of_scikit_learns():
    check_classifiers_train("GeometricNB", GeometricNB())
    check_estimators_pickle("GeometricNB", GeometricNB())


def test_genes_are_ranked_by_the_errors_of_a_scikit_learn_loop():
    rng = np.random.default_rng(0)
    y, folds = rng.random(90) < 0.45, rng.permutation(90) % 12
    x = rng.normal(size=(90, 25)) + y[:, None] * rng.normal(size=25)
    wrong = [
        cross_val_predict(GaussianNB(priors=[0.5, 0.5]), x[:, [gene]], y, cv=PredefinedSplit(folds)) != y
        for gene in rank_genes(x, y, folds)
    ]
    errors = np.round([row[y].mean() + row[~y].mean() for row in wrong], 9)
    assert (np.diff(errors) >= 0).all()
    assert errors[0] < errors[-1]


def four_planted_groups(cohort="a", seed=0, n=240):
    """Genes 0-59 tell short from long, 60-119 SS from SL, and 120-179 LS from LL."""
    rng = np.random.default_rng(seed)
    group = np.arange(n) % 4
    log2 = 6 + rng.normal(size=(n, 400))
    for genes, effect in zip(range(0, 180, 60), np.array([[1, 1, -1, -1], [1, -1, 0, 0], [0, 0, 1, -1]]), strict=True):
        log2[:, genes : genes + 60] += 0.8 * effect[group, None]
    outcome = Outcome(np.ones(n, bool), (1 + 2 * group) * rng.uniform(0.9, 1.1, n))
    return sample(outcome, cohort, log_expression=to_log2(2**log2, "fpkm")), np.array(["SS", "SL", "LS", "LL"])[group]


@pytest.mark.parametrize("soft", [False, True])
def test_three_planted_gene_sets_are_recovered(soft):
    train, _ = four_planted_groups()
    fitted = groups(soft_classes=soft).fit(train.inputs, train.outcome)
    terms = fitted.coefficients().index.str.split(": ", expand=True).to_frame(index=False)
    assert (terms[1].astype(int) // 60 == terms[0].map({"S/L": 0, "SS/SL": 1, "LS/LL": 2})).mean() > 0.97
    test, truth = four_planted_groups(seed=1)
    prediction = fitted.predict(test.inputs)
    assert (prediction.label == truth).mean() > 0.97
    assert np.abs(prediction.probability - prediction.high).mean() < 0.1, "calibration must undo the pull toward a half"


def test_another_platform_is_harmonised_and_one_patient_can_be_scored_alone():
    train, (test, truth) = four_planted_groups()[0], four_planted_groups("b", 1)
    fitted, table = groups().fit(train.inputs, train.outcome), test.inputs["log_expression"]
    shifted = 0.5 * table + np.linspace(3, 0, 400)
    assert (fitted.predict({"log_expression": shifted.iloc[:, 5:]}).label == truth).mean() > 0.97
    assert [fitted.predict({"log_expression": 2 * table.iloc[[row]] + 5}).label[0] for row in range(8)] == list(
        truth[:8]
    )


def test_genes_chosen_outside_the_fold_would_find_signal_in_noise():
    def c_index(make, block, seed, leak):
        rng = np.random.default_rng(seed)
        x, outcome = rng.normal(size=(120, 1500)), survival(np.zeros(120), rng)
        if leak:
            short = np.array([group[0] == "S" for group in outcome_groups(outcome, ExpressionSettings())[0]])
            x = x[:, rank_genes(x, short, np.arange(120) % 12)[:60]]
        return (
            HeldOut.run(make, sample(outcome, **{block: x}), repeated_folds(outcome, 5, 1, 0), [2])
            .estimates()[Metric("c_index")]
            .value
        )

    for make, block in ((groups, "log_expression"), (lambda: PenalisedCox(["expression"], [2]), "expression")):
        honest, leaky = (np.mean([c_index(make, block, seed, leak) for seed in range(4)]) for leak in (False, True))
        assert honest == pytest.approx(0.5, abs=0.045)
        assert leaky > 0.6


def test_every_unit_lands_on_one_scale():
    assert to_log2(np.array([[0.0, 3]]), "fpkm").tolist() == [[0, 2]]
    assert to_log2(np.array([[1.0, 3], [10, 30]]), "counts") == pytest.approx(np.log2([[250_001, 750_001]] * 2))
    assert within_sample_ranks(pd.DataFrame([[5, np.nan, 0, 0, 9]])).to_numpy()[0] == pytest.approx(
        [0.625, np.nan, 0.25, 0.25, 0.875], nan_ok=True
    )


def test_an_outlier_and_each_samples_sex_are_found():
    rng = np.random.default_rng(0)
    table, male = pd.DataFrame(rng.uniform(1, 10, 200) + rng.normal(0, 0.5, (30, 200))), np.arange(30) % 2 == 0
    table.iloc[4] = rng.permutation(table.iloc[4].to_numpy())
    assert sample_quality(table.assign(XIST=rng.normal(5, 1, 30))).expressed_sex.isna().all()
    quality = sample_quality(table.assign(XIST=7 * ~male + rng.random(30), RPS4Y1=7 * male + rng.random(30)))
    assert quality.index[quality.is_outlier].tolist() == [4]
    assert ((quality.expressed_sex == "male") == male).all()
