"""The IPI as a model: the reference that every other is compared with."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from lymphlake.models.survival.risk import ScoreToRisk
from lymphlake.models.validation.data import Inputs, Outcome, Prediction, cohorts_of

HIGH_RISK = 3


class Ipi:
    """The score is the IPI itself, and 3 or more is high risk. Only the risk that goes with each score is fitted."""

    def __init__(self, horizons: Sequence[float]) -> None:
        self.horizons, self.notes = horizons, list[str]()

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        score = inputs["ipi"].ipi.to_numpy(float)
        self.to_risk = None if outcome.time is None else ScoreToRisk.fit(score, outcome, self.horizons)
        if outcome.time is None:
            from sklearn.linear_model import LogisticRegression

            fitted = LogisticRegression(alpha=0.01).fit(score[:, None], outcome.event)
            self.slope, self.intercept = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        score = inputs["ipi"].ipi.to_numpy(float)
        if self.to_risk:
            return Prediction(score, score >= HIGH_RISK, self.to_risk.risk(score, cohorts_of(inputs)))
        probability = 1 / (1 + np.exp(-self.intercept - self.slope * score))
        return Prediction(score, score >= HIGH_RISK, probability[:, None], probability=probability)

    def coefficients(self) -> pd.Series:
        return pd.Series({"ipi": self.to_risk.slope if self.to_risk else self.slope})
