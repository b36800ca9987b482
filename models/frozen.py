"""A model fitted to all of its training patients, with what it must be given. It holds no patient's row."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lymphlake.models.settings import ModelSettings
from lymphlake.models.validation.data import Estimator, Inputs, Prediction

UNRANGED = ("tiles", "expression", "log_expression", "mutations")


@dataclass
class Frozen:
    estimator: Estimator
    settings: ModelSettings
    columns: dict[str, pd.Index]
    measured: dict[str, dict[str, list[str]]]
    """For each block and column, its unit, and the weights and method that measured it."""
    ranges: dict[str, np.ndarray]
    """For each block of plain numbers, the least and the greatest training value of each column."""
    share_high: float
    in_counts: bool
    """Whether its expression was given as counts."""

    @classmethod
    def of(
        cls,
        fitted: Estimator,
        inputs: Inputs,
        settings: ModelSettings,
        measured: Mapping[str, dict[str, list[str]]],
        in_counts: bool,
    ) -> Frozen:
        # The columns already hold the gene list, and its file is not there in another lake.
        own = settings.model_copy(update={"expression": settings.expression.model_copy(update={"genes": None})})
        ranges = {name: np.array([b.min(), b.max()], float) for name, b in inputs.items() if name not in UNRANGED}
        columns, share_high = {name: b.columns for name, b in inputs.items()}, float(fitted.predict(inputs).high.mean())
        return cls(fitted, own, columns, dict(measured), ranges, share_high, in_counts)

    def predict(self, inputs: Inputs) -> Prediction:
        """New patients are never taken for a training cohort's, even if their folder has its name."""
        renamed = {n: b.rename(index="new/{}".format, level="cohort", copy=False) for n, b in inputs.items()}
        return self.estimator.predict(renamed)

    def doubts(self, inputs: Inputs) -> list[str]:
        """For each patient: the inputs that are missing, and so imputed, and those outside the training range."""
        found: list[list[str]] = [[] for _ in range(len(next(iter(inputs.values()))))]
        for name, (low, high) in self.ranges.items():
            values = inputs[name].to_numpy(float)
            for row, column in zip(*np.nonzero(np.isnan(values) | (values < low) | (values > high)), strict=True):
                value, limits = values[row, column], f"{low[column]:.4g} to {high[column]:.4g}"
                fault = "is missing" if np.isnan(value) else f"is {value:.4g}, outside the training range ({limits})"
                found[row].append(f"{self.columns[name][column]} {fault}")
        return ["; ".join(own) for own in found]
