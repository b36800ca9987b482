"""Metrics of a prediction. Each takes patient weights with a row for each resample, and gives a value for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lymphlake.models.survival.curves import censoring_curve
from lymphlake.models.validation.concordance import Pairs
from lymphlake.models.validation.data import Outcome, Prediction

THRESHOLDS = np.arange(1, 17) / 20
REPORTED_THRESHOLD = 0.3
MIN_FOLLOWED = 0.1
"""Weights for censoring are used only while this share of patients is still followed."""
SHARES = ("c_index", "c_index_uno", "auc", "auroc", "brier", "accuracy", "precision", "recall", "f1", "share_high_risk")


class Metric(NamedTuple):
    name: str
    horizon_years: float | None = None
    threshold: float | None = None


@dataclass(frozen=True)
class Judge:
    """A cohort's outcomes, with the inverse-probability weights that make up for its censoring (Graf et al. 1999)."""

    outcome: Outcome
    horizons: Sequence[float | None]
    cases: np.ndarray
    """For each horizon, the weight of each patient who had the event by then; NaN if too few were followed so long."""
    controls: np.ndarray
    uno: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome, horizons: Sequence[float]) -> Judge:
        event = outcome.event
        if outcome.time is None:
            return cls(outcome, [None], event[None] * 1.0, ~event[None] * 1.0, event * 1.0)
        time, strata, at = outcome.time, outcome.strata, np.array(horizons)[:, None]
        own, at_horizon = np.ones(len(time)), np.ones((len(at), len(time)))
        for rows in (strata == stratum for stratum in np.unique(strata)):
            followed = censoring_curve(time[rows], event[rows])
            own[rows], at_horizon[:, rows] = followed(time[rows], just_before=True), followed(at)
        at_horizon[at_horizon < MIN_FOLLOWED] = np.nan
        cases = (event & (time <= at)) / own + 0 * at_horizon
        return cls(outcome, horizons, cases, (time > at) / at_horizon, event * (own >= MIN_FOLLOWED) / own**2)

    def take(self, rows: np.ndarray) -> Judge:
        return Judge(
            self.outcome.take(rows), self.horizons, self.cases[:, rows], self.controls[:, rows], self.uno[rows]
        )

    def concordance(self, score: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """Harrell's C, or for a yes-or-no outcome the area under the ROC curve."""
        event, counts = self.outcome.event, np.ones((1, len(score))) if counts is None else counts
        time = np.zeros(len(event)) if self.outcome.time is None else self.outcome.time
        return Pairs(time, event, self.outcome.strata).concordance(score, counts * event, counts)

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(self, prediction: Prediction, counts: np.ndarray | None = None) -> dict[Metric, np.ndarray]:
        counts = np.ones((1, len(self.outcome))) if counts is None else counts
        event, strata, score = self.outcome.event, self.outcome.strata, prediction.score
        shares = counts / counts.sum(axis=1, keepdims=True)
        if self.outcome.time is None:
            hits, called, true = (shares @ rows for rows in (prediction.high & event, prediction.high, event))
            named = {"auroc": self.concordance(score, counts), "accuracy": shares @ (prediction.high == event)}
            named |= {
                "precision": np.nan_to_num(hits / called),
                "recall": hits / true,
                "f1": 2 * hits / (called + true),
            }
        else:
            pairs = Pairs(self.outcome.time, event, strata)
            named = {"c_index": pairs.concordance(score, counts * event, counts)}
            named["c_index_uno"] = pairs.concordance(score, counts * self.uno, counts)
        named["share_high_risk"] = shares @ prediction.high
        out = {Metric(name): values for name, values in named.items()}
        for horizon, case, control, risk in zip(
            self.horizons, self.cases, self.controls, prediction.risk.T, strict=True
        ):
            if np.isnan(case + control + risk).any():
                continue
            if horizon is not None:
                by_horizon = Pairs(np.zeros(len(case)), case > 0, strata)
                out[Metric("auc", horizon)] = by_horizon.concordance(score, counts * case, counts * control)
            out[Metric("brier", horizon)] = shares @ (case * (1 - risk) ** 2 + control * risk**2)
            out[Metric("observed_to_expected", horizon)] = (shares @ case) / (shares @ risk)
            gain = case[:, None] - control[:, None] * THRESHOLDS / (1 - THRESHOLDS)
            benefit = shares @ (gain * (risk[:, None] >= THRESHOLDS))
            out |= {
                Metric("net_benefit", horizon, float(at)): values
                for at, values in zip(THRESHOLDS, benefit.T, strict=True)
            }
        return out
