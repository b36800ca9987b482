"""Estimated survival times for the censored (Albitar et al. 2022)."""

from typing import Literal

import numpy as np

from lymphlake.models.survival.curves import kaplan_meier


def estimated_times(
    time: np.ndarray, event: np.ndarray, early: Literal["median", "half_mean"] = "median"
) -> np.ndarray:
    """A death keeps its time. A patient censored at t gets t plus the mean survival left from t, by Kaplan-Meier and up
    to the last follow-up; or, if censored before `early`, the cohort's mean.

    In lymphoma the median is often never reached, so that everyone censored is early. No estimate is therefore allowed
    below the observed time.
    """
    curve = kaplan_meier(time, event)
    area_to = np.cumsum(np.diff(curve.times, prepend=0) * curve.values[:-1])
    mean = area_to[-1]
    remaining = (mean - area_to[np.searchsorted(curve.times, time)]) / np.maximum(curve(time), 1e-12)
    switch = mean / 2 if early == "half_mean" else np.min(curve.times[curve.values[1:] <= 0.5 + 1e-12], initial=np.inf)
    return np.where(event, time, np.where(time < switch, np.maximum(mean, time), time + remaining))
