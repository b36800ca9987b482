"""Putting cohorts on one scale, gene by gene, with no use of any outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lymphlake.models.transcriptome.scales import within_sample_ranks

MIN_COHORT = 20
MIN_MEASURED = 0.8


def _moments(values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    count = np.maximum(known.sum(axis=0), 1)
    mean = np.sum(values, axis=0, where=known, dtype=float) / count
    return np.array(
        [mean, np.sqrt(np.sum((values - mean.astype(np.float32)) ** 2, axis=0, where=known, dtype=float) / count)],
        np.float32,
    )


@dataclass(frozen=True)
class Harmoniser:
    """A training cohort is scaled by its training patients' mean and SD, and a new cohort by its own.

    Under 20 patients give no trustworthy mean, so each is instead mapped alone, by rank, onto the largest training
    cohort.
    """

    genes: pd.Index
    moments: dict[str, np.ndarray]
    reference: str
    profile: np.ndarray
    """The quantiles of expression within a sample of the reference cohort."""

    @classmethod
    def fit(cls, expression: pd.DataFrame, cohorts: np.ndarray) -> Harmoniser:
        values = expression.to_numpy(np.float32)
        moments = {name: _moments(values[cohorts == name]) for name in sorted(set(cohorts))}
        usable = np.all([m[1] > 1e-6 for m in moments.values()], axis=0) & (
            np.isnan(values).mean(axis=0) <= 1 - MIN_MEASURED
        )
        reference = max(moments, key=lambda name: (cohorts == name).sum())
        some = values[cohorts == reference][:50, usable]
        profile = np.nanquantile(some, np.linspace(0, 1, 201)) if some.size else np.zeros(2)
        return cls(expression.columns[usable], {name: m[:, usable] for name, m in moments.items()}, reference, profile)

    def __call__(self, expression: pd.DataFrame, cohorts: np.ndarray) -> np.ndarray:
        """Standard scores of the training genes; NaN for one that was not measured."""
        values = expression.reindex(columns=self.genes).to_numpy(np.float32, copy=True)
        for name in set(cohorts):
            rows = cohorts == name
            if name not in self.moments and rows.sum() < MIN_COHORT:
                ranks = within_sample_ranks(pd.DataFrame(values[rows])).to_numpy()
                values[rows], name = (
                    np.interp(ranks, np.linspace(0, 1, len(self.profile)), self.profile),
                    self.reference,
                )
            mean, sd = self.moments[name] if name in self.moments else _moments(values[rows])
            values[rows] = (values[rows] - mean) / np.where(sd > 1e-6, sd, np.nan)
        return values
