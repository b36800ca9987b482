"""From a log hazard ratio to a risk group and the risk at each horizon."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lymphlake.models.survival.curves import baseline_hazard
from lymphlake.models.survival.solver import CoxProblem
from lymphlake.models.validation.data import Outcome

POOLED = ""


@dataclass(frozen=True)
class Baseline:
    hazards: dict[str, np.ndarray]
    """The cumulative hazard at each horizon: of each training cohort, and of all together for any other cohort."""

    @classmethod
    def fit(cls, score: np.ndarray, outcome: Outcome, horizons: Sequence[float]) -> Baseline:
        """A horizon past the last follow-up has no estimate."""
        groups = {} if outcome.cohort is None else {name: outcome.cohort == name for name in set(outcome.cohort)}
        hazards, at = {}, np.array(horizons)
        for name, rows in (groups | {POOLED: np.ones(len(score), bool)}).items():
            time = outcome.years[rows]
            hazards[name] = np.where(
                at <= time.max(), baseline_hazard(time, outcome.event[rows], score[rows])(at), np.nan
            )
        return cls(hazards)

    def risk(self, score: np.ndarray, cohorts: np.ndarray) -> np.ndarray:
        hazards = np.array([self.hazards.get(cohort, self.hazards[POOLED]) for cohort in cohorts])
        return 1 - np.exp(-hazards * np.exp(score)[:, None])


@dataclass(frozen=True)
class ScoreToRisk:
    """For a score that is not itself a log hazard ratio: a one-term Cox model."""

    centre: float
    slope: float
    baseline: Baseline

    @classmethod
    def fit(cls, score: np.ndarray, outcome: Outcome, horizons: Sequence[float]) -> ScoreToRisk:
        # Never negative: a higher score means higher risk, or else nothing.
        slope = max(0.0, CoxProblem(score[:, None], outcome).fit(ridge=1e-2 * score.var() + 1e-9).beta[0])
        return cls(float(score.mean()), slope, Baseline.fit(slope * (score - score.mean()), outcome, horizons))

    def risk(self, score: np.ndarray, cohorts: np.ndarray) -> np.ndarray:
        return self.baseline.risk(self.slope * (score - self.centre), cohorts)
