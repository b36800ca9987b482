"""What every model takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Protocol, Self

import numpy as np
import pandas as pd

from lymphlake.errors import Refusal

Inputs = Mapping[str, pd.DataFrame]
"""Blocks of predictors by name, such as `clinical` or `geometry`. Each has one row a patient, indexed alike by
(cohort, patient_id), so a split of the rows is a split by patient."""


class CannotFit(Refusal):
    """The data do not support this model. The message gives the numbers."""


@dataclass(frozen=True)
class Outcome:
    event: np.ndarray
    time: np.ndarray | None = None
    """In years. None for a yes-or-no outcome."""
    cohort: np.ndarray | None = None
    """Where cohorts are pooled. Their clocks start at different points, so patients are compared only within one."""

    def __len__(self) -> int:
        return len(self.event)

    @property
    def years(self) -> np.ndarray:
        assert self.time is not None
        return self.time

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self), int) if self.cohort is None else pd.factorize(self.cohort, sort=True)[0]

    def take(self, rows: np.ndarray) -> Outcome:
        return Outcome(self.event[rows], *(None if part is None else part[rows] for part in (self.time, self.cohort)))


@dataclass(frozen=True)
class Prediction:
    score: np.ndarray
    """Higher always means higher risk."""
    high: np.ndarray
    """Whether the score passes a cut that was fixed on the training data."""
    risk: np.ndarray
    """The probability of the event: a column for each horizon, or one for a yes-or-no outcome."""
    group: np.ndarray | None = None
    """A finer grouping than `high`."""
    probability: np.ndarray | None = None
    attention: np.ndarray | None = None
    """For each patient, an array with the weight of each tile."""

    @property
    def label(self) -> np.ndarray:
        return np.where(self.high, "high", "low") if self.group is None else self.group

    def take(self, rows: np.ndarray) -> Prediction:
        return Prediction(*(None if (part := getattr(self, f.name)) is None else part[rows] for f in fields(self)))  # type: ignore[arg-type]


class Estimator(Protocol):
    """All that is learned, be it an imputed value, a scale, a choice of columns or a penalty, is learned in `fit`."""

    notes: list[str]
    """What the last fit decided that its user should know."""

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self: ...

    def predict(self, inputs: Inputs) -> Prediction: ...

    def coefficients(self) -> pd.Series: ...


def take(inputs: Inputs, rows: np.ndarray) -> Inputs:
    return {name: block.iloc[rows] for name, block in inputs.items()}


def cohorts_of(inputs: Inputs) -> np.ndarray:
    """Each patient's cohort. Frames that are not indexed by one count as a single cohort."""
    index = next(iter(inputs.values())).index
    return index.get_level_values("cohort").to_numpy() if "cohort" in index.names else np.full(len(index), "")


@dataclass(frozen=True)
class Sample:
    inputs: Inputs
    outcome: Outcome
    patients: pd.MultiIndex = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "patients", next(iter(self.inputs.values())).index)

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: np.ndarray) -> Sample:
        return Sample(take(self.inputs, rows), self.outcome.take(rows))
