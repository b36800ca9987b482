"""Estimates with 95% intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from lymphlake.models.validation.metrics import Metric

VARIANCE_INFLATION = 2
"""Folds share their training patients. Even Nadeau and Bengio's correction for that leaves intervals too narrow on
cohorts of this size; doubling its variance is an empirical mend, which benchmarks/coverage.py checks."""


class Estimate(NamedTuple):
    value: float
    ci_low: float = np.nan
    ci_high: float = np.nan
    p_value: float = np.nan
    """Against 0; it means something for a difference or a log ratio."""

    def exp(self) -> Estimate:
        return Estimate(*np.exp(self[:3]), self.p_value)  # type: ignore[call-arg]


Estimates = dict[Metric, Estimate]


def normal(value: float, error: float) -> Estimate:
    return Estimate(
        value, value - 1.96 * error, value + 1.96 * error, 2 * special.ndtr(-abs(value / error)) if error else 1
    )


def over_folds(folds: Sequence[Mapping[Metric, np.ndarray]], test_share: float) -> Estimates:
    """The mean of each metric over test sets, by the corrected resampled t. One that most folds lack is left out."""
    out = {}
    for metric in dict.fromkeys(metric for fold in folds for metric in fold):
        values = np.array([fold[metric][0] for fold in folds if metric in fold])
        values = values[np.isfinite(values)]
        if len(values) > max(1, len(folds) / 2):
            n, mean = len(values), float(values.mean())
            error = np.sqrt(VARIANCE_INFLATION * (1 / n + test_share / (1 - test_share)) * values.var(ddof=1))
            reach = special.stdtrit(n - 1, 0.975) * error
            out[metric] = Estimate(
                mean, mean - reach, mean + reach, 2 * special.stdtr(n - 1, -abs(mean / error)) if error else 1
            )
    return out


def over_resamples(values: Mapping[Metric, np.ndarray]) -> Estimates:
    """The first value of each is the cohort's own, and the rest are its bootstrap resamples'."""
    out = {}
    for metric, (own, draws) in ((metric, (all_[0], all_[1:])) for metric, all_ in values.items()):
        draws = draws[np.isfinite(draws)]
        if np.isfinite(own) and len(draws) > 1:
            low, high = np.quantile(draws, [0.025, 0.975])
            out[metric] = Estimate(float(own), low, high, normal(own, draws.std()).p_value)
    return out


def difference(first: Mapping[Metric, np.ndarray], second: Mapping[Metric, np.ndarray]) -> dict[Metric, np.ndarray]:
    return {metric: values - second[metric] for metric, values in first.items() if metric in second}
