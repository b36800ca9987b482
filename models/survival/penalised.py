"""Penalised Cox regression on blocks of predictors, with every choice made inside the training data."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from lymphlake.models.survival.risk import Baseline
from lymphlake.models.survival.solver import CoxProblem
from lymphlake.models.validation.data import CannotFit, Inputs, Outcome, Prediction, cohorts_of
from lymphlake.models.validation.scaling import Scaler
from lymphlake.models.validation.splits import fold_numbers

PENALTIES = 10 ** np.arange(2.5, -1.6, -0.5)
"""For each column of a block, strongest first."""
NEARLY_FREE = 0.01
INNER_FOLDS = 5
SEARCH_TOLERANCE = 1e-2
"""A fit still takes the step that promised this little, and so ends far closer than that."""
MAX_LASSO_COLUMNS = 2000


def _narrowed(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`x` rotated onto its principal axes, of which there are fewer than patients, and the way back.

    A ridge fit is the same on either, so 20,000 genes cost no more than the cohort has patients.
    """
    variance, vectors = np.linalg.eigh(x @ x.T)
    keep = variance > 1e-9 * variance[-1]
    return vectors[:, keep] * np.sqrt(variance[keep]), vectors[:, keep] / np.sqrt(variance[keep])


class PenalisedCox:
    """Each block has a penalty of its own, chosen in turn by cross-validated partial likelihood (Verweij and van
    Houwelingen 1993). So the IPI or the clinical data is not shrunk away to make room for a block of noise."""

    def __init__(self, blocks: Sequence[str], horizons: Sequence[float], l1_ratio: float = 0, seed: int = 0) -> None:
        self.blocks, self.horizons, self.l1_ratio, self.seed, self.notes = blocks, horizons, l1_ratio, seed, list[str]()

    def _penalties(self, strength: np.ndarray) -> dict:
        if not self._is_sparse:
            return {"ridge": strength}
        # The lasso's strength goes as the root of the ridge's, under priors of one variance.
        return {"ridge": (1 - self.l1_ratio) * strength + 1e-6, "lasso": self.l1_ratio * np.sqrt(2 * strength)}

    def _choose(self, x: np.ndarray, outcome: Outcome, earlier: np.ndarray, n_columns: int) -> np.ndarray:
        """Each column's strength: `earlier`, and then the best for the block that follows."""
        problem, folds = CoxProblem(x, outcome), fold_numbers(outcome, INNER_FOLDS, self.seed)
        trains, betas, best, worse = (
            [folds != fold for fold in range(INNER_FOLDS)],
            np.zeros((INNER_FOLDS, x.shape[1])),
            -np.inf,
            0,
        )
        for penalty in PENALTIES if n_columns > 1 else [NEARLY_FREE]:
            strength, fit = np.r_[earlier, np.full(x.shape[1] - len(earlier), penalty * n_columns)], 0.0
            for fold, train in enumerate(trains):
                betas[fold] = problem.fit(
                    **self._penalties(strength), weights=train, start=betas[fold], tolerance=SEARCH_TOLERANCE
                ).beta
                fit += problem.loglik(betas[fold]) - problem.loglik(betas[fold], train)
            worse = 0 if fit > best - 1e-6 else worse + 1
            if fit > best:
                best, chosen, self.held_out_score = fit, strength, (x * betas[folds]).sum(axis=1)
            if worse == 2 or fit < best - 10:
                break
        return chosen

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        scalers = {name: Scaler.fit(inputs[name]) for name in self.blocks}
        if empty := [name for name, scaler in scalers.items() if scaler.columns.empty]:
            raise CannotFit(f"every predictor in {empty[0]} is constant or mostly missing.")
        self.scalers, scaled = scalers, [scaler(inputs[name]) for name, scaler in scalers.items()]
        self._is_sparse = self.l1_ratio > 0 and sum(block.shape[1] for block in scaled) <= MAX_LASSO_COLUMNS
        if self.l1_ratio and not self._is_sparse:
            self.notes = [f"Ridge was used: the elastic net takes at most {MAX_LASSO_COLUMNS:,} predictors."]
        parts = [_narrowed(b) if b.shape[1] > len(b) and not self._is_sparse else (b, None) for b in scaled]
        x, strength = np.empty((len(outcome), 0)), np.empty(0)
        for block, (part, _) in zip(scaled, parts, strict=True):
            x = np.hstack([x, part])
            strength = self._choose(x, outcome, strength, block.shape[1])
        beta = CoxProblem(x, outcome).fit(**self._penalties(strength)).beta
        pieces = np.split(beta, np.cumsum([part.shape[1] for part, _ in parts]))
        self.betas = [
            b if back is None else (back @ b) @ block
            for block, (_, back), b in zip(scaled, parts, pieces, strict=False)
        ]
        self.cut, self.baseline = float(np.median(x @ beta)), Baseline.fit(x @ beta, outcome, self.horizons)
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        parts = zip(self.scalers.items(), self.betas, strict=True)
        # Rounded, so that patients with the same predictors tie, whatever rows a matrix product puts them in.
        score = np.sum([scaler(inputs[name]) @ beta for (name, scaler), beta in parts], axis=0).round(12)
        return Prediction(score, score > self.cut + 1e-9, self.baseline.risk(score, cohorts_of(inputs)))

    def coefficients(self) -> pd.Series:
        terms = [f"{name}: {column}" for name, scaler in self.scalers.items() for column in scaler.columns]
        return pd.Series(np.concatenate(self.betas), terms)
