"""Splits of patients, stratified by cohort and event, and the same for the same seed."""

import numpy as np

from lymphlake.models.validation.data import Outcome


def fold_numbers(outcome: Outcome, folds: int, seed: int | tuple[int, ...]) -> np.ndarray:
    """Each patient's fold."""
    order = np.lexsort((np.random.default_rng(seed).random(len(outcome)), outcome.strata, outcome.event))
    numbers = np.empty(len(outcome), int)
    numbers[order] = np.arange(len(outcome)) % folds
    return numbers


def repeated_folds(outcome: Outcome, folds: int, repeats: int, seed: int) -> list[np.ndarray]:
    """Test sets as masks, repeat by repeat."""
    numbers = (fold_numbers(outcome, folds, (seed, repeat)) for repeat in range(repeats))
    return [number == fold for number in numbers for fold in range(folds)]


def random_test_sets(outcome: Outcome, parts: int, repeats: int, seed: int) -> list[np.ndarray]:
    """Independent draws of one in `parts` of the patients."""
    return [fold_numbers(outcome, parts, (seed, repeat, 1)) == 0 for repeat in range(repeats)]


def bootstrap_counts(n: int, draws: int, seed: int | tuple[int, ...]) -> np.ndarray:
    """For each resample, how often it holds each patient."""
    return np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), draws).astype(float)
