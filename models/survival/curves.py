"""Step functions of time that resampling needs many of: Kaplan-Meier and Breslow's baseline hazard."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Steps:
    times: np.ndarray
    values: np.ndarray
    """The value before the first time, and then from each time on."""

    def __call__(self, at: np.ndarray | float, just_before: bool = False) -> np.ndarray:
        return self.values[np.searchsorted(self.times, at, "left" if just_before else "right")]


def _hazards(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, gone_first: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    times, at = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(at, risk)[::-1])[::-1] - np.bincount(at, gone_first)
    return times, np.bincount(at, event) / np.maximum(at_risk, 1e-300)


def kaplan_meier(time: np.ndarray, event: np.ndarray) -> Steps:
    times, hazard = _hazards(time, event, np.ones(len(time)), np.zeros(len(time)))
    return Steps(times, np.r_[1, np.cumprod(1 - hazard)])


def censoring_curve(time: np.ndarray, event: np.ndarray) -> Steps:
    """The chance of still being followed. At a tie, events come before censorings."""
    times, hazard = _hazards(time, ~event, np.ones(len(time)), event)
    return Steps(times, np.r_[1, np.cumprod(1 - hazard)])


def baseline_hazard(time: np.ndarray, event: np.ndarray, score: np.ndarray) -> Steps:
    """Breslow's cumulative hazard of a patient whose log hazard ratio is 0."""
    times, hazard = _hazards(time, event, np.exp(score), np.zeros(len(time)))
    return Steps(times, np.r_[0, np.cumsum(hazard)])
