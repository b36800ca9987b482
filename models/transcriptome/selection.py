"""Ranking genes by how well each alone tells two classes apart."""

import numpy as np

from lymphlake.models.transcriptome.naive_bayes import VARIANCE_FLOOR

GENES_AT_ONCE = 512


def _errors(x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    members = np.array([[(y == side) & (folds != fold) for fold in range(folds.max() + 1)] for side in (False, True)])
    members = members / members.sum(axis=2, keepdims=True)
    mean = members @ x
    variance = np.maximum(members @ x**2 - mean**2, 0) + VARIANCE_FLOOR * x.var(axis=0) + 1e-300
    # The log likelihood ratio of two Gaussians is a quadratic in x.
    a, b, c = (
        term[0] - term[1] for term in (1 / variance, -2 * mean / variance, mean**2 / variance + np.log(variance))
    )
    is_wrong = ((a[folds] * x + b[folds]) * x + c[folds] > 0) != y[:, None]
    return (is_wrong[y].sum(axis=0) / y.sum() + is_wrong[~y].sum(axis=0) / (~y).sum()) / 2


def effect_sizes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x[y].mean(axis=0) - x[~y].mean(axis=0)) / np.maximum(x.std(axis=0), 1e-12)


def rank_genes(x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Columns of `x`, best first, by the cross-validated balanced error of a one-gene Gaussian classifier.

    Ties go to the larger difference between the classes, and then to the earlier column.
    """
    parts = (x[:, start : start + GENES_AT_ONCE].astype(float) for start in range(0, x.shape[1], GENES_AT_ONCE))
    errors, effects = np.hstack([(_errors(part, y, folds), effect_sizes(part, y)) for part in parts])
    return np.lexsort((-np.abs(effects).round(9), errors.round(12)))
