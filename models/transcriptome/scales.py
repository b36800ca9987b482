"""Expression in any unit, on the two scales that the models use. Both are worked out for each sample alone."""

import numpy as np
import pandas as pd

ROWS_AT_ONCE = 100


def to_log2(values: np.ndarray, unit: str) -> np.ndarray:
    """Samples by genes, as log2(x + 1). Counts are first made per million."""
    if unit == "log2":
        return values
    if unit == "counts":
        values = values * (1e6 / np.maximum(np.nansum(values, axis=1, keepdims=True), 1))
    return np.log2(np.maximum(values, 0) + 1)


def within_sample_ranks(expression: pd.DataFrame) -> pd.DataFrame:
    """Each gene's place among its sample's measured genes, from 0 to 1. Ties share their mean place."""
    from scipy.stats import rankdata  # a second to import, which a run with nothing to do should not pay

    values, ranks = expression.to_numpy(), np.empty(expression.shape, np.float32)
    for start in range(0, len(values), ROWS_AT_ONCE):
        part = values[start : start + ROWS_AT_ONCE]
        known = ~np.isnan(part)
        places = rankdata(np.where(known, part, np.inf), axis=1) - 0.5
        ranks[start : start + ROWS_AT_ONCE] = np.where(
            known, places / np.maximum(known.sum(axis=1, keepdims=True), 1), np.nan
        )
    return pd.DataFrame(ranks, expression.index, expression.columns)
