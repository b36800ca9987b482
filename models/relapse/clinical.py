"""The relapse paper's preparation of clinical variables, learned from training patients alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lymphlake.models.validation.data import CannotFit, Outcome
from lymphlake.models.validation.scaling import column_quantiles

MAX_MISSING = 1 / 3
MAX_LEVELS = 5
"""A variable with no more distinct values than this is imputed by its mode, and any other by its median."""

Ranges = Mapping[str, tuple[float, float]]


def check_both_classes(outcome: Outcome) -> None:
    if min(events := int(outcome.event.sum()), len(outcome) - events) < 2:
        raise CannotFit(
            f"a training fold needs both classes, and this one has {events} with the event among {len(outcome)}."
        )


@dataclass(frozen=True)
class ClinicalCoding:
    fills: pd.Series
    ranges: Ranges

    @staticmethod
    def _banded(block: pd.DataFrame, ranges: Ranges) -> pd.DataFrame:
        """Laboratory values as -1 (low), 0 (normal) or 1 (high)."""
        bands = {
            name: ((block[name] > high) * 1.0 - (block[name] < low)).where(block[name].notna())
            for name, (low, high) in ranges.items()
            if name in block
        }
        return block.assign(**bands)

    @classmethod
    def fit(cls, block: pd.DataFrame, ranges: Ranges) -> ClinicalCoding:
        banded = cls._banded(block.astype(float), ranges)
        levels = banded.nunique()
        kept = banded.loc[:, (banded.isna().mean() <= MAX_MISSING) & (levels > 1)]
        if kept.columns.empty:
            raise CannotFit("every variable is constant, or missing for over a third of the patients.")
        medians = pd.Series(column_quantiles(kept.to_numpy(), [0.5])[0], kept.columns)
        return cls(medians.where(levels[kept.columns] > MAX_LEVELS, kept.mode().iloc[0]), ranges)

    def __call__(self, block: pd.DataFrame) -> pd.DataFrame:
        """Imputed, with each laboratory value one-hot as low and high."""
        coded = self._banded(block.reindex(columns=self.fills.index).astype(float), self.ranges).fillna(self.fills)
        labs = [name for name in coded if name in self.ranges]
        flags = {
            f"{name}: {band}": (coded[name] == code) * 1.0 for name in labs for band, code in (("low", -1), ("high", 1))
        }
        return coded.drop(columns=labs).assign(**flags)


def balanced_cut(score: np.ndarray, event: np.ndarray) -> float:
    """The cut that calls as many of the training patients high as had the event."""
    return float(np.quantile(score, 1 - event.mean()))
