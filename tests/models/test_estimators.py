"""One contract for every estimator, and the engine that holds them to it."""

import json

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from lymphlake.errors import Refusal
from lymphlake.models.catalogue import catalogue
from lymphlake.models.saving import load_model, save_model
from lymphlake.models.settings import ModelSettings
from lymphlake.models.survival.penalised import PenalisedCox
from lymphlake.models.validation.batches import check_batches
from lymphlake.models.validation.data import CannotFit, Outcome, Prediction
from lymphlake.models.validation.engine import HeldOut, check_enough
from lymphlake.models.validation.guards import guard_notes
from lymphlake.models.validation.metrics import Judge, Metric
from lymphlake.models.validation.splits import repeated_folds
from tests.support import sample, survival

MODELS = catalogue(["geometry"], ModelSettings.model_validate({"relapse": {"trials": 12, "max_epochs": 10}}))


def everything(timed, n=160):
    """Every block carries the same risk."""
    rng = np.random.default_rng(0)
    risk = rng.normal(size=n)

    def block(columns):
        return risk[:, None] + rng.normal(size=(n, columns))

    bags = pd.Series([(r + rng.normal(size=(rng.choice([1, 7, 15]), 16))).astype(np.float32) for r in risk])
    narrow = {name: block(4) for name in ("clinical", "baseline", "geometry", "shape", "cell_densities")}
    outcome = survival(1.5 * risk, rng) if timed else Outcome(rng.logistic(2.5 * risk) > 0)
    genes = {"expression": block(70), "log_expression": block(70), "mutations": (block(4) > 0.5) * 1.0}
    return sample(outcome, ipi={"ipi": np.clip(np.rint(2.5 + risk), 0, 5)}, tiles={"bag": bags}, **narrow, **genes)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_ranks_risk_repeats_itself_and_scores_each_patient_alone_and_once_saved(name, tmp_path):
    data = everything("os" in MODELS[name].endpoints)
    train, test = data.take(np.arange(110)), data.take(np.arange(110, 160))
    first, again = (MODELS[name].make().fit(train.inputs, train.outcome) for _ in range(2))
    prediction = first.predict(test.inputs)
    assert Judge.of(test.outcome, []).concordance(prediction.score) > 0.65
    assert (again.predict(test.inputs).score == prediction.score).all()
    assert first.predict(test.take(np.array([3])).inputs).score == pytest.approx(prediction.score[3], abs=1e-6)
    save_model(first, tmp_path / "model")
    assert (load_model(tmp_path / "model").predict(test.inputs).score == prediction.score).all()
    assert prediction.score[prediction.high].min() > prediction.score[~prediction.high].max()
    assert ((prediction.risk >= 0) & (prediction.risk <= 1)).all()


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith("rr_")])
def test_a_fold_with_one_class_is_refused(name):
    with pytest.raises(CannotFit, match="both classes"):
        MODELS[name].make().fit(everything(False, 20).inputs, Outcome(np.zeros(20, bool)))


def test_a_saved_model_can_name_no_other_code(tmp_path):
    for name in ("subprocess:Popen", "lymphlake.models.saving:Path"):
        save_file({}, tmp_path / "model", {"estimator": json.dumps({"class": name, "arguments": ["true"]})})
        with pytest.raises(Refusal, match="no class"):
            load_model(tmp_path / "model")


class Spy:
    def fit(self, inputs, outcome):
        self.seen = inputs["x"].index
        return self

    def predict(self, inputs):
        score = inputs["x"].index.isin(self.seen) * 1.0
        return Prediction(score, score > 0, np.empty((len(score), 0)))

    def coefficients(self):
        return pd.Series(dtype=float)


def test_folds_are_stratified_and_nobody_is_scored_by_a_fit_that_saw_them():
    outcome = survival(np.zeros(103), np.random.default_rng(0))
    tests = repeated_folds(outcome, 5, 3, seed=0)
    assert (np.sum(tests, axis=0) == 3).all()
    assert np.ptp([outcome.event[test].sum() for test in tests]) <= 1
    assert not (tests[0] == tests[5]).all()
    assert (HeldOut.run(Spy, sample(outcome, x=np.zeros(103)), tests, []).average().score == 0).all()


def test_noise_scores_a_half_and_a_planted_effect_more():
    def c_index(seed, effect):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(170, 30))
        outcome = survival(effect * x[:, :3].sum(axis=1), rng)
        return HeldOut.run(
            lambda: PenalisedCox(["x"], []), sample(outcome, x=x), repeated_folds(outcome, 5, 2, 0), []
        ).estimates()[Metric("c_index")]

    assert np.mean([c_index(seed, 0).value for seed in range(5)]) == pytest.approx(0.5, abs=0.04)
    assert c_index(0, 0.6).ci_low > 0.5


def test_the_guards_name_the_columns():
    rng = np.random.default_rng(0)
    outcome, a = survival(np.zeros(60), rng), rng.normal(size=60)
    block = {
        "a": a,
        "twice_a": 2 * a,
        "flat": 1,
        "gappy": np.where(a > 1, np.nan, a**2),
        "rare": ~outcome.event & (a > 0.5),
    }
    notes = dict(guard_notes(sample(outcome, x=pd.DataFrame(block).astype(float))))
    assert {
        guard: name in notes[guard]
        for guard, name in [
            ("constant", "flat"),
            ("duplicate", "a and twice_a"),
            ("missing", "gappy"),
            ("separating", "rare"),
        ]
    } == dict.fromkeys(["constant", "duplicate", "missing", "separating"], True)
    assert "5 predictors" in notes["events_per_predictor"]
    with pytest.raises(CannotFit, match="3 among 4"):
        check_enough(Outcome(np.array([1, 1, 1, 0], bool), np.ones(4)), 15)


@pytest.mark.parametrize("marks_the_batch", [True, False])
def test_a_feature_that_only_marks_the_batch_is_named(marks_the_batch):
    rng = np.random.default_rng(0)
    batch, biology = np.repeat(np.arange(6), 30), rng.normal(size=180)
    cause = (batch - 2.5) / 1.7 if marks_the_batch else biology
    data = sample(survival(cause, rng), x={"tint": cause + rng.normal(0, 0.1, 180), "noise": rng.normal(size=180)})
    row = check_batches(lambda: PenalisedCox(["x"], []), data, "x", pd.Series(batch))
    assert row["flagged"] == marks_the_batch == ("tint" in (row["batch_features"] or ""))
    assert (row["c_index_batches_held_out"] < 0.58) == marks_the_batch
