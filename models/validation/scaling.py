"""Imputing and scaling a block of numbers, from training patients alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MAX_MISSING = 0.5
TAIL = 0.01
"""Values beyond this quantile at either end are pulled in to it, so that one outlier cannot drive a fit."""


def column_quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """Ignoring NaN, and much faster than `np.nanquantile`, which loops over the columns."""
    known = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    return np.take_along_axis(np.sort(values, axis=0), np.rint(np.outer(shares, known)).astype(int), axis=0)


@dataclass(frozen=True)
class Scaler:
    columns: pd.Index
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def fit(cls, block: pd.DataFrame) -> Scaler:
        """Leaves out the columns that are constant, or missing for most patients."""
        values = block.to_numpy(float)
        low, high = column_quantiles(values, [TAIL, 1 - TAIL])
        usable = (high > low) & (np.isnan(values).mean(axis=0) <= MAX_MISSING)
        clipped = np.clip(values[:, usable], low[usable], high[usable])
        return cls(
            block.columns[usable], low[usable], high[usable], np.nanmean(clipped, axis=0), np.nanstd(clipped, axis=0)
        )

    def __call__(self, block: pd.DataFrame) -> np.ndarray:
        """In standard deviations from the training mean, at which a missing value is put."""
        values = (block if block.columns.equals(self.columns) else block.reindex(columns=self.columns)).to_numpy(float)
        scaled = (np.clip(values, self.low, self.high) - self.mean) / self.sd
        scaled[np.isnan(scaled)] = 0
        return scaled
