"""Checks on the predictors that a statistician would make before trusting a fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lymphlake.models.validation.data import Sample
from lymphlake.models.validation.scaling import MAX_MISSING

MIN_EVENTS_PER_PREDICTOR = 10
WIDE = 500
"""A block with more columns, such as genes, is not examined column by column."""


def _listed(names: object) -> str:
    return ", ".join(map(str, names))  # type: ignore[call-overload]


def _column_notes(block: pd.DataFrame, event: np.ndarray) -> Iterator[tuple[str, str]]:
    levels, missing = block.nunique(), block.isna().mean()
    if len(constant := block.columns[levels <= 1]):
        yield "constant", f"These predictors are constant, and are left out: {_listed(constant)}."
    if len(sparse := block.columns[missing > MAX_MISSING]):
        yield "missing", f"These predictors are missing for most patients, and are left out: {_listed(sparse)}."
    if len(gaps := missing[missing.between(0.05, MAX_MISSING)]):
        yield (
            "missing",
            f"Imputed within each training fold: {_listed(f'{name} ({share:.0%})' for name, share in gaps.items())}.",
        )
    varying = block.loc[:, levels > 1]
    pairs = np.argwhere(np.triu(np.abs(varying.corr().to_numpy()) > 1 - 1e-9, 1))
    if len(pairs):
        yield (
            "duplicate",
            f"These predictors are duplicates: {_listed(' and '.join(varying.columns[pair]) for pair in pairs)}.",
        )
    flags = block.columns[levels == 2]
    if separating := [name for name in flags if block[name][event].nunique() < 2]:
        yield (
            "separating",
            "Every event falls in one level of these, so only the penalty keeps their effect finite: "
            f"{_listed(separating)}.",
        )


def n_predictors(sample: Sample) -> int:
    return sum(block.shape[1] for block in sample.inputs.values())


def guard_notes(sample: Sample) -> Iterator[tuple[str, str]]:
    """Pairs of the guard's name and what it found."""
    events, predictors = int(sample.outcome.event.sum()), n_predictors(sample)
    if events < MIN_EVENTS_PER_PREDICTOR * predictors:
        yield (
            "events_per_predictor",
            (
                f"{events} events for {predictors:,} predictors is {events / predictors:.2g} each, under the usual "
                f"{MIN_EVENTS_PER_PREDICTOR}. Trust the held-out metrics, and not single coefficients."
            ),
        )
    blocks = [block for block in sample.inputs.values() if block.shape[1] <= WIDE]
    if blocks:
        joined = pd.concat(blocks, axis=1).select_dtypes("number")
        yield from _column_notes(joined.loc[:, ~joined.columns.duplicated()], sample.outcome.event)
