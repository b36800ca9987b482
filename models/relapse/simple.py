"""The plain models that show whether a forest or a network earns its cost."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from lymphlake.models.relapse.clinical import balanced_cut, check_both_classes
from lymphlake.models.validation.data import CannotFit, Estimator, Inputs, Outcome, Prediction
from lymphlake.models.validation.scaling import Scaler
from lymphlake.models.validation.splits import fold_numbers

STRENGTHS = 10 ** np.arange(-3.5, 1)


class Logistic:
    """Ridge logistic regression, with its penalty chosen by inner cross-validation."""

    def __init__(self, blocks: Sequence[str], seed: int = 0) -> None:
        self.blocks, self.seed, self.notes = blocks, seed, list[str]()

    def _scaled(self, inputs: Inputs) -> np.ndarray:
        return np.hstack([scaler(inputs[name]) for name, scaler in self.scalers.items()])

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        from sklearn.linear_model import LogisticRegression

        check_both_classes(outcome)
        self.scalers = {name: Scaler.fit(inputs[name]) for name in self.blocks}
        x, event, folds = self._scaled(inputs), outcome.event, fold_numbers(outcome, 4, self.seed)
        if not x.size:
            raise CannotFit("every predictor is constant or mostly missing.")

        def fitted(strength: float, rows: np.ndarray) -> LogisticRegression:
            return LogisticRegression(alpha=1 / strength, solver="newton-cholesky").fit(x[rows], event[rows])

        def loss(strength: float) -> float:
            scores = (
                (fitted(strength, folds != k).decision_function(x[folds == k]), event[folds == k]) for k in range(4)
            )
            return sum(np.logaddexp(0, np.where(truth, -score, score)).sum() for score, truth in scores)

        best = fitted(min(STRENGTHS, key=loss), folds >= 0)
        self.beta, self.intercept = best.coef_[0], float(best.intercept_[0])
        self.cut = balanced_cut(expit(x @ self.beta + self.intercept), event)
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        probability = expit(self._scaled(inputs) @ self.beta + self.intercept).round(12)
        return Prediction(probability, probability > self.cut, probability[:, None], probability=probability)

    def coefficients(self) -> pd.Series:
        return pd.Series(
            self.beta, [f"{name}: {column}" for name, scaler in self.scalers.items() for column in scaler.columns]
        )


class LateFusion:
    """Separate models, joined only at the end: their evidence is added on the log-odds scale, as if independent."""

    def __init__(self, parts: Sequence[Estimator]) -> None:
        self.parts, self.notes = parts, list[str]()

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        self.prevalence = float(outcome.event.mean())
        for part in self.parts:
            part.fit(inputs, outcome)
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        evidence = [
            logit(part.predict(inputs).score.clip(1e-3, 1 - 1e-3)) - logit(self.prevalence) for part in self.parts
        ]
        probability = expit(logit(self.prevalence) + np.sum(evidence, axis=0))
        return Prediction(probability, probability > self.prevalence, probability[:, None], probability=probability)

    def coefficients(self) -> pd.Series:
        return pd.Series(dtype=float)
