"""The batch check: has a model learned which array, slide or hospital a patient came from?"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import stats

from lymphlake.models.survival.effects import leading_components
from lymphlake.models.survival.inference import logrank_p
from lymphlake.models.validation.data import CannotFit, Estimator, Sample
from lymphlake.models.validation.engine import HeldOut
from lymphlake.models.validation.scaling import Scaler

MIN_BATCH = 5
MAX_HELD_OUT_GROUPS = 10
MARKING_SHARE = 0.2
"""A feature marks the batch when the batch explains this much of its variance, beyond chance."""


def _marking_features(block: pd.DataFrame, batch: np.ndarray) -> pd.Series:
    scaler, k = Scaler.fit(block), batch.max() + 1
    x = scaler(block)
    explained = sum((batch == b).sum() * x[batch == b].mean(axis=0) ** 2 for b in range(k)) / (x**2).sum(axis=0)
    chance = stats.beta.isf(0.05 / max(x.shape[1], 1), (k - 1) / 2, (len(x) - k) / 2)
    shares = pd.Series(explained, scaler.columns)
    return shares[shares > max(chance, MARKING_SHARE)].nlargest(5)


def _batch_accuracy(block: pd.DataFrame, batch: np.ndarray) -> float:
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    x, folds = leading_components([block], n_events=1000), StratifiedKFold(MIN_BATCH, shuffle=True, random_state=0)
    return float(
        cross_val_score(
            RidgeClassifier(10, class_weight="balanced"), x, batch, cv=folds, scoring="balanced_accuracy"
        ).mean()
    )


def _within_unseen_batches(make: Callable[[], Estimator], sample: Sample, batch: np.ndarray) -> float:
    """The C-index among the patients of each batch, from a model that saw none of them, weighted by events."""
    tests = [batch % MAX_HELD_OUT_GROUPS == group for group in range(min(batch.max() + 1, MAX_HELD_OUT_GROUPS))]
    with suppress(CannotFit):
        held = HeldOut.run(make, sample, tests, [])
        score, known = held.average().score, ~np.isnan(held.average().score)
        parts = [rows for b in range(batch.max() + 1) if (rows := known & (batch == b)).any()]
        values = np.array([held.judge.take(rows).concordance(score[rows])[0] for rows in parts])
        weights = np.array([sample.outcome.event[rows].sum() for rows in parts]) * np.isfinite(values)
        return float(np.nansum(values * weights) / weights.sum()) if weights.any() else np.nan
    return np.nan


def check_batches(make: Callable[[], Estimator], sample: Sample, block: str, batches: pd.Series) -> dict | None:
    """A row of `batch_checks`, or None with under two batches of five patients."""
    rows = np.flatnonzero(batches.map(batches.value_counts()) >= MIN_BATCH)
    sample, batch = sample.take(rows), pd.factorize(batches.iloc[rows], sort=True)[0]
    if not len(rows) or batch.max() == 0 or Scaler.fit(sample.inputs[block]).columns.empty:
        return None
    marking, outcome_p = _marking_features(sample.inputs[block], batch), logrank_p(batch, sample.outcome)
    accuracy, chance = _batch_accuracy(sample.inputs[block], batch), 1 / (batch.max() + 1)
    is_marked = len(marking) > 0 or accuracy > chance + 3 * np.sqrt(chance * (1 - chance) / len(rows))
    return {
        "n_batches": batch.max() + 1,
        "batch_accuracy": accuracy,
        "chance_accuracy": chance,
        "batch_features": ", ".join(f"{name} ({share:.0%})" for name, share in marking.items()) or None,
        "outcome_p": outcome_p,
        "c_index_batches_held_out": _within_unseen_batches(make, sample, batch),
        "flagged": bool(is_marked and outcome_p < 0.05),
    }
