"""Calibration tables and decision curves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lymphlake.models.survival.curves import kaplan_meier
from lymphlake.models.validation.data import Outcome
from lymphlake.models.validation.intervals import Estimates
from lymphlake.models.validation.metrics import Judge

PATIENTS_PER_BIN, MAX_BINS = 30, 5


def _observed(outcome: Outcome, horizon: float | None) -> tuple[float, float, float]:
    """The risk, and Wilson's interval on the number of patients that the follow-up is worth (Peto's)."""
    if horizon is None:
        risk, n = float(outcome.event.mean()), float(len(outcome))
    else:
        risk, followed = 1 - float(kaplan_meier(outcome.years, outcome.event)(horizon)), (outcome.years > horizon).sum()
        n = followed / (1 - risk) if risk < 1 else outcome.event.sum()
    if not n:
        return np.nan, np.nan, np.nan
    middle, reach = risk + 1.92 / n, 1.96 * np.sqrt(risk * (1 - risk) / n + 0.96 / n**2)
    return risk, max(0.0, (middle - reach) / (1 + 3.84 / n)), min(1.0, (middle + reach) / (1 + 3.84 / n))


def _bins(judge: Judge, risks: np.ndarray) -> Iterator[tuple]:
    count = int(np.clip(len(risks) // PATIENTS_PER_BIN, 1, MAX_BINS))
    for horizon, case, risk in zip(judge.horizons, judge.cases, risks.T, strict=True):
        if not np.isnan(case + risk).any():
            bins = np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)
            for number, rows in enumerate((bins == b for b in np.unique(bins)), start=1):
                yield horizon, number, risk[rows].mean(), *_observed(judge.outcome.take(rows), horizon), rows.sum()


def calibration_table(judge: Judge, risks: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        _bins(judge, risks),
        columns=["horizon_years", "bin", "predicted", "observed", "ci_low", "ci_high", "n_patients"],
    )


def decision_curves(judge: Judge, estimates: Estimates) -> pd.DataFrame:
    rows = []
    for (_, horizon, threshold), estimate in estimates.items():
        if threshold is not None:
            at = list(judge.horizons).index(horizon)
            treat_all = judge.cases[at].mean() - judge.controls[at].mean() * threshold / (1 - threshold)
            rows.append((horizon, threshold, *estimate[:3], treat_all))
    return pd.DataFrame(
        rows, columns=["horizon_years", "threshold", "net_benefit", "ci_low", "ci_high", "net_benefit_treat_all"]
    )
