"""Cox regression by Newton's method, compiled, for the thousands of fits that resampling takes."""

from dataclasses import dataclass
from typing import Literal

import numba
import numpy as np
from scipy.linalg.lapack import dposv

from lymphlake.models.validation.data import CannotFit, Outcome

MAX_ITERATIONS = 80
TOLERANCE = 1e-9
"""Converged when a full Newton step promises less gain in log likelihood than this."""


class NotConverged(CannotFit):
    pass


@numba.njit(cache=True, nogil=True)
def _partial_likelihood(
    eta: np.ndarray,
    x: np.ndarray,
    weight: np.ndarray,
    event: np.ndarray,
    ends: np.ndarray,
    fresh: np.ndarray,
    efron: bool,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log likelihood; each patient's expected events; and each event's mean of `x` over its risk set, weighted.

    Rows run from the latest time to the earliest. `ends` closes each run of tied times, and `fresh` marks the runs
    that start a stratum.
    """
    n, p = x.shape
    top, loglik = eta.max(), 0.0
    risk, means, n_means = np.empty(n), np.empty((n, p)), 0
    hazard, own = np.zeros(len(ends)), np.zeros(len(ends))
    total, sums, tied_sums = 0.0, np.zeros(p), np.zeros(p)
    for run in range(len(ends)):
        if fresh[run]:
            total = 0.0
            sums[:] = 0
        deaths, died_weight, tied = 0, 0.0, 0.0
        for i in range(ends[run - 1] if run else 0, ends[run]):
            risk[i] = weight[i] * np.exp(eta[i] - top)
            total += risk[i]
            for j in range(p):
                sums[j] += risk[i] * x[i, j]
            if event[i] and weight[i] > 0:
                for j in range(p):
                    tied_sums[j] = (tied_sums[j] if deaths else 0.0) + risk[i] * x[i, j]
                deaths, died_weight, tied = deaths + 1, died_weight + weight[i], tied + risk[i]
                loglik += weight[i] * (eta[i] - top)
        terms = deaths if efron else min(deaths, 1)
        for k in range(terms):
            gone, share = k / terms, died_weight / terms
            left = total - gone * tied
            if left < 1e-300:
                return -np.inf, risk, means[:0]
            loglik -= share * np.log(left)
            hazard[run] += share / left
            own[run] += gone * share / left
            scale = np.sqrt(share) / left
            for j in range(p):
                means[n_means, j] = scale * (sums[j] - gone * tied_sums[j])
            n_means += 1
    cumulative = 0.0
    for run in range(len(ends) - 1, -1, -1):
        cumulative += hazard[run]
        for i in range(ends[run - 1] if run else 0, ends[run]):
            risk[i] *= cumulative - own[run] * event[i]
        if fresh[run]:
            cumulative = 0.0
    return loglik, risk, means[:n_means]


@numba.njit(cache=True, nogil=True)
def _lasso_step(information: np.ndarray, gradient: np.ndarray, beta: np.ndarray, l1: np.ndarray) -> np.ndarray:
    """The Newton step under an L1 penalty, by coordinate descent."""
    step, slope = np.zeros(len(beta)), gradient.copy()
    for _ in range(1000):
        moved = 0.0
        for j in range(len(beta)):
            pull = slope[j] + information[j, j] * (beta[j] + step[j])
            change = np.sign(pull) * max(abs(pull) - l1[j], 0.0) / information[j, j] - beta[j] - step[j]
            if change:
                step[j] += change
                moved = max(moved, abs(change))
                for k in range(len(beta)):
                    slope[k] -= change * information[j, k]
        if moved < 1e-9:
            break
    return step


@dataclass(frozen=True)
class CoxFit:
    beta: np.ndarray
    loglik: float
    """Without the penalty."""
    information: np.ndarray

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(np.diag(np.linalg.inv(self.information)))


class CoxProblem:
    """Predictors and an outcome, sorted once. A resample or a fold is then only a vector of weights.

    A patient censored at the time of an event is still at risk for it, as in R. Efron's handling of tied events is
    that of R and lifelines; under Breslow's, a weight of 2 is exactly a duplicated row.
    """

    def __init__(self, x: np.ndarray, outcome: Outcome, ties: Literal["efron", "breslow"] = "efron") -> None:
        strata = outcome.strata
        self._order = np.lexsort((-outcome.years, strata))
        self._x = np.ascontiguousarray(x[self._order] - x.mean(axis=0), float)
        self._event = np.ascontiguousarray(outcome.event[self._order], bool)
        new_stratum = np.diff(strata[self._order], prepend=-1) != 0
        starts = np.flatnonzero(new_stratum | (np.diff(outcome.years[self._order], prepend=np.inf) != 0))
        self._runs = (np.r_[starts[1:], len(x)], new_stratum[starts], ties == "efron")

    def _weights(self, weights: np.ndarray | None) -> np.ndarray:
        return np.ones(len(self._x)) if weights is None else weights[self._order].astype(float)

    def loglik(self, beta: np.ndarray, weights: np.ndarray | None = None) -> float:
        return _partial_likelihood(
            self._x @ beta, np.empty((len(self._x), 0)), self._weights(weights), self._event, *self._runs
        )[0]

    def fit(
        self,
        ridge: np.ndarray | float = 0.0,
        lasso: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        start: np.ndarray | None = None,
        tolerance: float = TOLERANCE,
    ) -> CoxFit:
        """Maximises the log likelihood less `sum(ridge * beta**2 / 2 + lasso * abs(beta))`, or raises NotConverged."""
        x, weight, p = self._x, self._weights(weights), self._x.shape[1]
        used = np.flatnonzero(weight)
        x_used, observed = x[used], (weight * self._event)[used]
        beta, step, size, best = np.zeros(p) if start is None else start, np.zeros(p), 1.0, -np.inf
        for _ in range(MAX_ITERATIONS):
            trial = beta + size * step
            loglik, expected, means = _partial_likelihood(x @ trial, x, weight, self._event, *self._runs)
            value = float(loglik - (ridge * trial) @ trial / 2 - (0 if lasso is None else lasso @ np.abs(trial)))
            if not value > best - 1e-11:
                size /= 3
                continue
            beta, size, best, expected = trial, 1.0, value, expected[used]
            rooted = x_used * np.sqrt(np.abs(expected))[:, None]
            information = rooted.T @ rooted - means.T @ means
            information.flat[:: p + 1] += ridge
            gradient = (observed - expected) @ x_used - ridge * beta
            step = (
                _newton_step(information, gradient)
                if lasso is None
                else _lasso_step(information, gradient, beta, lasso)
            )
            if step @ information @ step < 2 * tolerance:
                return CoxFit(beta + step, loglik, information)
        raise NotConverged(f"the Cox fit did not converge in {MAX_ITERATIONS} iterations.")


def _newton_step(information: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    factor, step, failed = dposv(information, gradient)
    if failed or factor.diagonal().min() ** 2 < 1e-13 * information.diagonal().max():
        raise NotConverged("the Cox fit is singular: a predictor is constant, or is a combination of others.")
    return step
