"""Effects and tests that take a Cox fit each: hazard ratios, calibration slopes, added value and screens."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import stats

from lymphlake.models.survival.solver import CoxProblem, NotConverged
from lymphlake.models.validation.data import Outcome
from lymphlake.models.validation.intervals import VARIANCE_INFLATION, Estimate, normal
from lymphlake.models.validation.scaling import Scaler

EVENTS_PER_COMPONENT = 10
MAX_LOG_RATIO = 10
"""Beyond this the likelihood has no maximum, as when a group has no events."""


def _effect(x: np.ndarray, outcome: Outcome) -> tuple[float, float] | None:
    """One predictor's coefficient and its standard error."""
    with suppress(NotConverged):
        known = np.isfinite(x)
        fit = CoxProblem(x[known, None], outcome.take(known)).fit()
        if abs(fit.beta[0]) * np.ptp(x[known]) < MAX_LOG_RATIO or fit.standard_errors[0] * np.nanstd(x) < 1:
            return fit.beta[0], fit.standard_errors[0]
    return None


def log_effect(values: Sequence[np.ndarray], outcome: Outcome, cross_validated: bool) -> Estimate | None:
    """The Cox coefficient of a prediction, averaged over the repeats in `values`."""
    effects = np.array([effect for x in values if np.nanstd(x) > 0 and (effect := _effect(x, outcome))])
    if len(effects) <= len(values) / 2:
        return None
    variance = np.mean(effects[:, 1] ** 2) * (VARIANCE_INFLATION if cross_validated else 1)
    return normal(effects[:, 0].mean(), np.sqrt(variance))


def leading_components(blocks: Sequence[pd.DataFrame], n_events: int) -> np.ndarray:
    """One principal component for every ten events. No outcome chooses them, so a test of them keeps its size."""
    x = np.hstack([Scaler.fit(block)(block) for block in blocks])
    variance, vectors = np.linalg.eigh(x @ x.T if x.shape[1] > len(x) else x.T @ x)
    top = np.flatnonzero(variance > 1e-8 * variance.max(initial=0))[::-1][: max(1, n_events // EVENTS_PER_COMPONENT)]
    return vectors[:, top] * np.sqrt(len(x)) if x.shape[1] > len(x) else x @ vectors[:, top]


def likelihood_ratio(base: np.ndarray, added: np.ndarray, outcome: Outcome) -> Estimate | None:
    """The chi-squared statistic for adding the columns of `added` to those of `base`, with its p-value."""
    degrees = np.linalg.matrix_rank(both := np.hstack([base, added]) - np.r_[base.mean(axis=0), added.mean(axis=0)])
    degrees -= np.linalg.matrix_rank(both[:, : base.shape[1]])
    with suppress(NotConverged):
        without, with_added = (CoxProblem(x, outcome).fit(ridge=1e-6).loglik for x in (base, both))
        statistic = max(0.0, 2 * (with_added - without))
        return Estimate(statistic, p_value=stats.chi2.sf(statistic, degrees)) if degrees else None
    return None


def screen(block: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Rows of `feature_screens`: each feature's hazard ratio for one standard deviation, on the patients who have
    it.
    """
    rows = []
    for term, values in zip(block.columns, block.to_numpy(float).T, strict=True):
        known = np.isfinite(values)
        if (
            outcome.event[known].sum() > 1
            and (spread := values[known].std())
            and (effect := _effect(values / spread, outcome))
        ):
            rows.append((term, *normal(*effect).exp(), known.sum(), outcome.event[known].sum()))
    frame = pd.DataFrame(
        rows, columns=["term", "hazard_ratio", "ci_low", "ci_high", "p_value", "n_patients", "n_events"]
    )
    return frame.assign(fdr=stats.false_discovery_control(frame.p_value.astype(float)))
