"""The relapse paper's clinical model (Ma et al. 2025): a random forest, tuned by Optuna."""

from functools import lru_cache
from typing import Self

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import BaseDistribution, IntDistribution
from sklearn.ensemble import RandomForestClassifier

from lymphlake.models.relapse.clinical import ClinicalCoding, balanced_cut, check_both_classes
from lymphlake.models.relapse.trees import LARGEST, SMALLEST, Shape, Trees
from lymphlake.models.settings import RelapseSettings
from lymphlake.models.validation.data import Inputs, Outcome, Prediction

BLOCK = "baseline"
SEARCH_SPACE: dict[str, BaseDistribution] = {
    name: IntDistribution(low, high) for name, low, high in zip(Shape._fields, SMALLEST, LARGEST, strict=True)
}


def new_study(seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, multivariate=True))


def _grow(x: np.ndarray, event: np.ndarray, seed: int) -> RandomForestClassifier:
    return RandomForestClassifier(LARGEST.n_estimators, max_depth=LARGEST.max_depth, random_state=seed).fit(x, event)


@lru_cache(maxsize=32)
def _tuned(x_bytes: bytes, event_bytes: bytes, trials: int, seed: int) -> tuple[Trees, Shape, float]:
    """The trees, the best shape to cut them to, and the threshold.

    It is remembered by content, since the fusion models and the comparisons ask for the same folds again.
    """
    event = np.frombuffer(event_bytes, bool)
    x = np.frombuffer(x_bytes).reshape(len(event), -1)
    trees = Trees.of(forest := _grow(x, event, seed))
    paths, unseen = (
        trees.paths(x),
        np.array([np.bincount(drawn, minlength=len(x)) == 0 for drawn in forest.estimators_samples_]),
    )

    def out_of_bag(shape: Shape) -> np.ndarray:
        voting = unseen[: shape.n_estimators]
        return ((paths.votes(shape) * voting).sum(axis=0) + 1e-6 * event.mean()) / (voting.sum(axis=0) + 1e-6)

    study = new_study(seed)
    for _ in range(trials):
        trial = study.ask(SEARCH_SPACE)
        study.tell(trial, float(np.mean((out_of_bag(Shape(**trial.params)) - event) ** 2)))
    return trees, Shape(**study.best_params), balanced_cut(out_of_bag(Shape(**study.best_params)), event)


class Forest:
    """Trials are judged by the Brier score of out-of-bag patients, so no training patient is set aside for them."""

    def __init__(self, settings: RelapseSettings, seed: int = 0) -> None:
        self.settings, self.seed, self.notes = settings, seed, list[str]()

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        check_both_classes(outcome)
        self.coding, event = ClinicalCoding.fit(inputs[BLOCK], self.settings.normal_ranges), outcome.event
        x = self.coding(inputs[BLOCK])
        if x.shape[1] > self.settings.max_variables:
            ranked = np.argsort(-_grow(x.to_numpy(), event, self.seed).feature_importances_, kind="stable")
            x = x.iloc[:, np.sort(ranked[: self.settings.max_variables])]
        self.columns = x.columns
        self.trees, self.shape, self.cut = _tuned(
            x.to_numpy(float).tobytes(), event.tobytes(), self.settings.trials, self.seed
        )
        self.notes = [f"Optuna chose {', '.join(f'{name} = {value}' for name, value in self.shape._asdict().items())}."]
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        x = self.coding(inputs[BLOCK])[self.columns].to_numpy()
        probability = self.trees.paths(x, self.shape).votes(self.shape).mean(axis=0, dtype=float)
        return Prediction(probability, probability > self.cut, probability[:, None], probability=probability)

    def coefficients(self) -> pd.Series:
        return pd.Series(self.trees.gini_importance(self.shape, len(self.columns)), self.columns)
