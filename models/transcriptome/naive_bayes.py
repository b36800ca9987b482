"""Gaussian naive Bayes with the geometric mean of the likelihoods (Albitar et al. 2022)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

VARIANCE_FLOOR = 1e-9


class GeometricNB(ClassifierMixin, BaseEstimator):
    """A class's score is its log prior plus the mean, not the sum, of its features' log likelihoods.

    Priors default to equal: under the mean, a prior of 60:40 outweighs 60 genes. With equal priors the labels are those
    of scikit-learn's `GaussianNB`. The mean also pulls probabilities toward a half, so calibrate them before use.
    Missing values are skipped when predicting.
    """

    def __init__(self, priors: ArrayLike | None = None, var_smoothing: float = VARIANCE_FLOOR) -> None:
        self.priors, self.var_smoothing = priors, var_smoothing

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        x, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        weights = np.ones(len(x)) if sample_weight is None else np.asarray(sample_weight, float)
        members = (codes == np.arange(len(self.classes_))[:, None]) * weights
        members /= members.sum(axis=1, keepdims=True)
        self.theta_ = members @ x
        self.var_ = members @ (x - self.theta_[codes]) ** 2 + self.var_smoothing * max(x.var(axis=0).max(), 1e-300)
        self.class_prior_ = (
            np.full(len(members), 1 / len(members)) if self.priors is None else np.asarray(self.priors, float)
        )
        return self

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=float, reset=False, ensure_all_finite="allow-nan")
        measured = np.maximum((~np.isnan(x)).sum(axis=1), 1)
        terms = (np.log(var) + (x - mean) ** 2 / var for mean, var in zip(self.theta_, self.var_, strict=True))
        return log_softmax(
            np.log(self.class_prior_) + np.column_stack([-np.nansum(t, axis=1) / 2 / measured for t in terms]), axis=1
        )

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]
