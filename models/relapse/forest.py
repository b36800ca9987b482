"""The relapse paper's clinical model (Ma et al. 2025): a random forest, tuned by Optuna."""

from typing import Self

import numpy as np
import optuna
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from lymphlake.models.relapse.clinical import ClinicalCoding, balanced_cut, check_both_classes
from lymphlake.models.relapse.trees import LARGEST, SMALLEST, Shape, Trees
from lymphlake.models.settings import RelapseSettings
from lymphlake.models.validation.data import Inputs, Outcome, Prediction

BLOCK = "baseline"


def suggest_shape(trial: optuna.Trial) -> Shape:
    return Shape(*(trial.suggest_int(*bounds) for bounds in zip(Shape._fields, SMALLEST, LARGEST, strict=True)))


def new_study(seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))


class Forest:
    """Trials are judged by the Brier score of out-of-bag patients, so no training patient is set aside for them."""

    def __init__(self, settings: RelapseSettings, seed: int = 0) -> None:
        self.settings, self.seed, self.notes = settings, seed, list[str]()

    def _grow(self, x: pd.DataFrame, event: np.ndarray) -> RandomForestClassifier:
        return RandomForestClassifier(LARGEST.n_estimators, max_depth=LARGEST.max_depth, random_state=self.seed).fit(x.to_numpy(), event)

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        check_both_classes(outcome)
        self.coding, event = ClinicalCoding.fit(inputs[BLOCK], self.settings.normal_ranges), outcome.event
        x = self.coding(inputs[BLOCK])
        if x.shape[1] > self.settings.max_variables:
            x = x.iloc[:, np.sort(np.argsort(-self._grow(x, event).feature_importances_, kind="stable")[: self.settings.max_variables])]
        forest = self._grow(x, event)
        self.columns, self.trees = x.columns, Trees.of(forest)
        paths = self.trees.paths(x.to_numpy())
        unseen = np.array([np.bincount(drawn, minlength=len(x)) == 0 for drawn in forest.estimators_samples_])

        def out_of_bag(shape: Shape) -> np.ndarray:
            voting = unseen[: shape.n_estimators]
            return ((paths.votes(shape) * voting).sum(axis=0) + 1e-6 * event.mean()) / (voting.sum(axis=0) + 1e-6)

        study = new_study(self.seed)
        study.optimize(lambda trial: float(np.mean((out_of_bag(suggest_shape(trial)) - event) ** 2)), self.settings.trials)
        self.shape = Shape(**study.best_params)
        self.cut = balanced_cut(out_of_bag(self.shape), event)
        self.notes = [f"Optuna chose {', '.join(f'{name} = {value}' for name, value in study.best_params.items())}."]
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        x = self.coding(inputs[BLOCK])[self.columns].to_numpy()
        probability = self.trees.paths(x, self.shape).votes(self.shape).mean(axis=0, dtype=float)
        return Prediction(probability, probability > self.cut, probability[:, None], probability=probability)

    def coefficients(self) -> pd.Series:
        return pd.Series(self.trees.gini_importance(self.shape, len(self.columns)), self.columns)
