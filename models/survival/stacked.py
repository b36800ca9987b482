"""Joining models by Cox regression on their held-out scores."""

from collections.abc import Mapping, Sequence
from typing import Protocol, Self

import numpy as np
import pandas as pd

from lymphlake.models.survival.penalised import PenalisedCox
from lymphlake.models.validation.data import Estimator, Inputs, Outcome, Prediction


class Base(Estimator, Protocol):
    held_out_score: np.ndarray
    """Each training patient's score from an inner fit that left them out."""


class Stacked:
    """A base's scores of its own training patients flatter it, so the joining model learns from held-out ones."""

    def __init__(
        self, bases: Mapping[str, Base], beside: Sequence[str], horizons: Sequence[float], seed: int = 0
    ) -> None:
        """`beside` names blocks that enter as they are."""
        self.bases, self.joined, self.notes = bases, PenalisedCox([*beside, "score"], horizons, seed=seed), list[str]()

    @staticmethod
    def _with_scores(inputs: Inputs, scores: Mapping[str, np.ndarray]) -> Inputs:
        return {**inputs, "score": pd.DataFrame(scores, next(iter(inputs.values())).index)}

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        scores = {name: base.fit(inputs, outcome).held_out_score for name, base in self.bases.items()}
        self.joined.fit(self._with_scores(inputs, scores), outcome)
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        return self.joined.predict(
            self._with_scores(inputs, {n: base.predict(inputs).score for n, base in self.bases.items()})
        )

    def coefficients(self) -> pd.Series:
        return self.joined.coefficients()
