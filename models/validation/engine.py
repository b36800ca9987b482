"""The validation engine: one estimator, held-out patients, and metrics with intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lymphlake.models.settings import ValidationSettings
from lymphlake.models.validation.data import CannotFit, Estimator, Outcome, Prediction, Sample
from lymphlake.models.validation.intervals import Estimates, difference, over_folds, over_resamples
from lymphlake.models.validation.metrics import Judge
from lymphlake.models.validation.splits import bootstrap_counts

MAX_FAILED_SHARE = 0.2


def check_enough(outcome: Outcome, least: int) -> None:
    events, others = int(outcome.event.sum()), int((~outcome.event).sum())
    if events < least or (outcome.time is None and others < least):
        both = " and as many without" if outcome.time is None else ""
        raise CannotFit(f"too few events: {events} among {len(outcome)} patients. It takes at least {least}{both}.")


@dataclass
class Fold:
    number: int
    rows: np.ndarray
    """The test patients' positions in the sample."""
    prediction: Prediction
    coefficients: pd.Series


@dataclass
class HeldOut:
    """One estimator's predictions for a series of test sets, each from a fit to the other patients."""

    judge: Judge
    folds: list[Fold] = field(default_factory=list)
    n_failed: int = 0

    @classmethod
    def run(
        cls,
        make: Callable[[], Estimator],
        sample: Sample,
        tests: Sequence[np.ndarray],
        horizons: Sequence[float],
        on_fit: Callable[[Estimator, Sample], None] | None = None,
    ) -> HeldOut:
        """`tests` are masks over `sample`. `on_fit` sees each fitted estimator with its test patients."""
        result, failure = cls(Judge.of(sample.outcome, horizons)), None
        for number, test in enumerate(tests):
            train, held = sample.take(np.flatnonzero(~test)), sample.take(rows := np.flatnonzero(test))
            try:
                estimator = make().fit(train.inputs, train.outcome)
            except CannotFit as error:
                result.n_failed, failure = result.n_failed + 1, error
                continue
            if len(rows):
                result.folds.append(Fold(number, rows, estimator.predict(held.inputs), estimator.coefficients()))
                if on_fit:
                    on_fit(estimator, held)
        if result.n_failed > MAX_FAILED_SHARE * len(tests):
            raise CannotFit(f"{result.n_failed} of {len(tests)} training folds could not be fitted: {failure}")
        return result

    @property
    def test_share(self) -> float:
        return float(np.mean([len(fold.rows) for fold in self.folds])) / len(self.judge.outcome)

    def per_fold(self) -> list[dict]:
        """Metrics are taken within each fold: scores from different fits are not on one scale."""
        return [self.judge.take(fold.rows)(fold.prediction) for fold in self.folds]

    def estimates(self) -> Estimates:
        return over_folds(self.per_fold(), self.test_share)

    def minus(self, other: HeldOut, shared: np.ndarray) -> Estimates:
        """Paired differences. `other` ran on the patients in the mask `shared`, with the same test sets."""
        theirs, differences = {fold.number: fold for fold in other.folds}, []
        for fold in (fold for fold in self.folds if fold.number in theirs):
            judge = other.judge.take(theirs[fold.number].rows)
            differences.append(
                difference(judge(fold.prediction.take(shared[fold.rows])), judge(theirs[fold.number].prediction))
            )
        return over_folds(differences, self.test_share)

    def by_repeat(self, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Everyone's `high` and `risk` in each repeat of `folds` test sets; NaN where a fold failed."""
        n, horizons = len(self.judge.outcome), self.folds[0].prediction.risk.shape[1]
        repeats = {fold.number // folds: (np.full(n, np.nan), np.full((n, horizons), np.nan)) for fold in self.folds}
        for fold in self.folds:
            high, risk = repeats[fold.number // folds]
            high[fold.rows], risk[fold.rows] = fold.prediction.high, fold.prediction.risk
        return list(repeats.values())

    def average(self) -> Prediction:
        """Each patient's mean over repeats, and their most frequent group. NaN for one whose every fold failed."""
        rows, first = np.concatenate([fold.rows for fold in self.folds]), self.folds[0].prediction
        everyone = range(len(self.judge.outcome))

        def stacked(name: str) -> np.ndarray:
            return np.concatenate([getattr(fold.prediction, name) for fold in self.folds])

        def mean(name: str) -> np.ndarray:
            means = pd.DataFrame(stacked(name).astype(float)).groupby(rows).mean().reindex(everyone).to_numpy()
            return means if name == "risk" else means[:, 0]

        score, share_high, group, attention = mean("score"), mean("high"), None, None
        high = np.where(share_high == 0.5, score > np.nanmedian(score), share_high > 0.5)
        if first.group is not None:
            votes = pd.DataFrame({"row": rows, "group": stacked("group")})[stacked("high") == high[rows]]
            commonest = votes.value_counts(sort=False).sort_values(ascending=False, kind="stable").reset_index()
            group = commonest.drop_duplicates("row").set_index("row").group.reindex(everyone).to_numpy()
        if first.attention is not None:
            attention = np.empty(len(everyone), object)
            for row, weights in pd.Series(stacked("attention")).groupby(rows):
                attention[row] = np.mean(weights.tolist(), axis=0)
        return Prediction(
            score, high, mean("risk"), group, None if first.probability is None else mean("probability"), attention
        )


def on_one_cohort(
    outcome: Outcome, prediction: Prediction, settings: ValidationSettings, less: Prediction | None = None
) -> Estimates:
    """The metrics of a fixed model, or its paired differences from `less`, with bootstrap intervals."""
    judge, n = Judge.of(outcome, settings.horizons_years), len(outcome)
    counts = np.vstack([np.ones(n), bootstrap_counts(n, settings.bootstraps, settings.seed)])
    values = judge(prediction, counts)
    return over_resamples(values if less is None else difference(values, judge(less, counts)))
