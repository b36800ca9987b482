"""Which terms a model leans on, and whether it would lean on them again."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lymphlake.models.validation.data import Estimator, Sample
from lymphlake.models.validation.metrics import Judge


def stability(final: pd.Series, folds: Sequence[pd.Series]) -> pd.DataFrame:
    """Rows of `model_coefficients`. A term that only some folds used has no coefficient."""
    table = pd.concat([final, *folds], axis=1, ignore_index=True, sort=True)
    coefficient, others = table[0], table.drop(columns=0)
    same_sign = (np.sign(others).eq(np.sign(coefficient), axis=0)).mean(axis=1).where(coefficient.notna())
    columns = {
        "fold_sd": others.std(axis=1),
        "selected_share": (others.fillna(0) != 0).mean(axis=1),
        "same_sign_share": same_sign,
    }
    return pd.DataFrame({"coefficient": coefficient, **columns}).rename_axis("term").reset_index()


class PermutationImportance:
    """Given each fold's fit and its test patients, finds the discrimination lost by shuffling each column among
    them.
    """

    def __init__(self, block: str, seed: int) -> None:
        self.block, self.rng, self.losses = block, np.random.default_rng(seed), defaultdict[str, list[float]](list)

    def __call__(self, estimator: Estimator, test: Sample) -> None:
        table, judge = test.inputs[self.block], Judge.of(test.outcome, [])
        shuffled = [table.assign(**{name: self.rng.permutation(table[name].to_numpy())}) for name in table]
        scores = estimator.predict({self.block: pd.concat([table, *shuffled])}).score.reshape(-1, len(table))
        intact, *others = (judge.concordance(score)[0] for score in scores)
        for name, value in zip(table, others, strict=True):
            self.losses[name].append(intact - value)

    def of(self, terms: pd.Series) -> pd.Series:
        """A one-hot term, such as `albumin_g_l: low`, gets its variable's."""
        means = {name: np.nanmean(values) for name, values in self.losses.items()}
        return terms.map(lambda term: means.get(term, means.get(term.rpartition(": ")[0])))
