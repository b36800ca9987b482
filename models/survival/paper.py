"""DLBCL-Morph's recipe (Vrabac et al. 2021), run to convergence. It is for comparison: it scores noise at 0.57."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import qr

from lymphlake.models.survival.solver import CoxProblem, NotConverged
from lymphlake.models.validation.concordance import Pairs
from lymphlake.models.validation.data import Outcome
from lymphlake.models.validation.intervals import Estimate
from lymphlake.models.validation.splits import bootstrap_counts

COMBINED_PENALTY = 5e-5
"""lifelines' `penalizer`, which the paper gives its combined model alone."""
SHUFFLES, REFITS_PER_SHUFFLE = 20, 50
REFIT_TOLERANCE = 1e-5


class Corrected(NamedTuple):
    c_index: Estimate
    n_resamples: int
    n_failed: int


def design(predictors: pd.DataFrame) -> np.ndarray:
    """Blanks at the mean, then ten quantiles fitted once to everyone. Constant and duplicate columns are left out."""
    from sklearn.preprocessing import QuantileTransformer

    filled = predictors.fillna(predictors.mean()).loc[:, predictors.nunique() > 1]
    x = QuantileTransformer(n_quantiles=10, subsample=None).fit_transform(filled.to_numpy(float))
    x = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    triangle, pivots = qr(x, mode="r", pivoting=True)
    return x[:, np.sort(pivots[: np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)])]


def optimism_corrected(
    x: np.ndarray, outcome: Outcome, penalty: float, refits: int, seed: int | tuple[int, ...]
) -> Corrected:
    """Harrell's bootstrap correction. As in the paper, the interval is from resampling the one fitted model's score."""
    problem, pairs, event = (
        CoxProblem(x, outcome, "breslow"),
        Pairs(outcome.years, outcome.event, outcome.strata),
        outcome.event,
    )
    ridge, counts = penalty * len(x), bootstrap_counts(len(x), refits, seed)
    beta, optimism = problem.fit(ridge).beta, []
    for count in counts:
        with suppress(NotConverged):
            refit = problem.fit(ridge, weights=count, start=beta, tolerance=REFIT_TOLERANCE).beta
            both = np.array([count, np.ones(len(x))])
            on_resample, on_everyone = pairs.concordance(x @ refit, both * event, both)
            optimism.append(on_resample - on_everyone)
    if len(optimism) < refits / 2:
        raise NotConverged(
            f"{refits - len(optimism)} of {refits} bootstrap refits did not converge: "
            f"{x.shape[1]} predictors are too many for {event.sum()} events."
        )
    counts = np.vstack([np.ones(len(x)), counts])
    own, *resampled = pairs.concordance(x @ beta, counts * event, counts) - np.nanmean(optimism)
    return Corrected(Estimate(own, *np.nanquantile(resampled, [0.025, 0.975])), refits, refits - len(optimism))


def on_shuffled_outcomes(x: np.ndarray, outcome: Outcome, penalty: float, seed: int) -> Corrected:
    """What the recipe gives when there is nothing to find: its mean, and the range that holds 95% of shuffles."""
    rng, runs = np.random.default_rng(seed), []
    for shuffle in range(SHUFFLES):
        with suppress(NotConverged):
            runs.append(
                optimism_corrected(x[rng.permutation(len(x))], outcome, penalty, REFITS_PER_SHUFFLE, (seed, shuffle))
            )
    if len(runs) < SHUFFLES / 2:
        raise NotConverged(f"the recipe did not converge on {SHUFFLES - len(runs)} of {SHUFFLES} shuffles.")
    values, total = np.array([run.c_index.value for run in runs]), SHUFFLES * REFITS_PER_SHUFFLE
    mean, reach = values.mean(), 1.96 * values.std(ddof=1)
    return Corrected(
        Estimate(mean, mean - reach, mean + reach), total, total - sum(r.n_resamples - r.n_failed for r in runs)
    )
