"""The patients of one or more cohorts, as the models see them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock

import duckdb
import numpy as np
import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake
from lymphlake.models.settings import ModelSettings
from lymphlake.models.transcriptome.scales import within_sample_ranks
from lymphlake.models.validation.data import CannotFit, Inputs, Outcome, Sample
from lymphlake.pipeline.analyses import blocks
from lymphlake.pipeline.analyses.blocks import KEY

ENDPOINT_COLUMNS = {
    "os": ("os_event", "os_years"),
    "pfs": ("pfs_event", "pfs_years"),
    "rr": ("relapsed_refractory",),
    "no_cr": ("no_cr",),
}
BLOCK_NAMES = {
    "ipi": "IPI",
    "baseline": "clinical data",
    "clinical": "clinical data",
    "tiles": "tile embeddings",
    "log_expression": "expression",
}
ORIENTATION = r"(?i)^(rotate_angle|(min|max)_?(feret_)?angle)"
"""DLBCL-Morph's three angles depend on how the section lies on the glass, so only its own recipe uses them."""
UNKNOWN_OUTCOME = "outcome unknown"


def has_all(patients: pd.Index, inputs: Inputs) -> np.ndarray:
    return np.all([patients.isin(table.index) for table in inputs.values()], axis=0)


@dataclass(frozen=True)
class Selection:
    root: Path
    cohorts: tuple[str, ...]
    where: str | None
    settings: str
    """ModelSettings as JSON."""
    commit: str
    """Stands for the state of the data, so that a worker never reuses a study of an earlier one."""


class Study:
    def __init__(self, selection: Selection) -> None:
        self.selection, self.cohorts = selection, selection.cohorts
        self.settings, self.connection = (
            ModelSettings.model_validate_json(selection.settings),
            Lake(selection.root).connect(),
        )
        self._blocks: dict[str, pd.DataFrame] = {}
        self._measurements: dict[str, dict[str, list[str]]] = {}
        self.memo: dict[object, object] = {}

    def view(self, select: str) -> pd.DataFrame:
        return blocks.frame(self.connection, select, self.cohorts)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return self.view("select * from outcomes")

    @cached_property
    def predictors(self) -> pd.DataFrame:
        return blocks.numbers(self.view("select * from clinical_predictors"))

    @cached_property
    def shared(self) -> pd.DataFrame:
        return self.view("select * from shared_patients")

    @cached_property
    def batches(self) -> pd.DataFrame:
        return self.view("select * from patient_batches")

    @cached_property
    def expression_units(self) -> set[str]:
        query = "select unit from expression where cohort = ? limit 1"
        return {unit for cohort in self.cohorts for (unit,) in self.connection.execute(query, [cohort]).fetchall()}

    @cached_property
    def bags(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return blocks.bags(self.connection, self.cohorts)

    @cached_property
    def filtered(self) -> pd.Index:
        """The patients who pass `where`. Outcomes are not within its reach."""
        try:
            return self.view(
                f"from patients join risk_scores using (cohort, patient_id) where ({self.selection.where})"
            ).index
        except duckdb.Error as error:
            raise Refusal(f"lake.yaml: where: {self.selection.where}: {str(error).splitlines()[0]}") from error

    def _load(self, name: str) -> pd.DataFrame:
        if name == "ipi":
            return self.predictors[["ipi"]].dropna()
        if name == "clinical":
            return self.predictors[blocks.cox_clinical_columns(self.predictors)].dropna(how="all")
        if name == "baseline":
            table, names = self.predictors.drop(columns=blocks.PAPER_GROUPS), self.settings.relapse.predictors
            table = (
                table.join(blocks.named_predictors(self.connection, self.cohorts, names), rsuffix=" (named)")
                if names
                else table
            )
            return table.loc[:, table.notna().mean() >= 0.5].dropna(how="all")
        if name == "tiles":
            return self.bags[0]
        if name == "mutations":
            return blocks.mutations(self.connection, self.cohorts)
        if name == "log_expression":
            file = self.settings.expression.genes
            genes = blocks.gene_list(self.selection.root / file) if file else None
            return pd.concat(
                [blocks.log_expression(self.connection, cohort, genes) for cohort in self.cohorts], join="inner"
            )
        if name == "expression":
            return within_sample_ranks(self.block("log_expression"))
        if name.startswith("paper "):
            return blocks.feature_set(self.connection, self.cohorts, name.removeprefix("paper "))
        table = self.block(f"paper {name}")
        return table.loc[:, ~table.columns.astype(str).str.match(ORIENTATION)]

    def block(self, name: str) -> pd.DataFrame:
        if name not in self._blocks:
            self._blocks[name] = self._load(name)
        return self._blocks[name]

    def measurement(self, name: str) -> dict[str, list[str]]:
        if name not in self._measurements:
            self._measurements[name] = blocks.measurement(self.connection, self.cohorts, name)
        return self._measurements[name]

    def outcome(self, patients: pd.Index, endpoint: str) -> Outcome:
        event, *time = (self.outcomes[column].reindex(patients) for column in ENDPOINT_COLUMNS[endpoint])
        cohort = patients.get_level_values("cohort").to_numpy() if len(self.cohorts) > 1 else None
        return Outcome(event.to_numpy(bool), time[0].to_numpy(float) if time else None, cohort)

    def has_outcome(self, patients: pd.Index, endpoint: str) -> np.ndarray:
        return self.outcomes[list(ENDPOINT_COLUMNS[endpoint])].reindex(patients).notna().all(axis=1).to_numpy()

    def exclusions(
        self, inputs: Mapping[str, pd.DataFrame], endpoint: str, trained_on: Sequence[str] = ()
    ) -> pd.Series:
        """For everyone with a clinical row or any of `inputs`, the first reason to leave them out; NaN for none."""
        everyone = self.outcomes.index
        for table in inputs.values():
            everyone = everyone.union(table.index)
        twins = self.shared.other_cohort
        pooled_twice = twins.isin(self.cohorts) & (twins < twins.index.get_level_values("cohort"))
        reasons = {
            "left out by `where`": ~everyone.isin(self.filtered) if self.selection.where else False,
            "also in the training data": everyone.isin(twins.index[twins.isin(trained_on) | pooled_twice]),
            **{f"no {BLOCK_NAMES.get(name, name)}": ~everyone.isin(table.index) for name, table in inputs.items()},
            UNKNOWN_OUTCOME: ~self.has_outcome(everyone, endpoint),
        }
        masks = [np.broadcast_to(mask, len(everyone)) for mask in reasons.values()]
        first = pd.Series(np.select(masks, list(reasons), ""), everyone, dtype=object, name="excluded_because")
        return first.where(first != "", None)

    def inputs(self, names: Sequence[str]) -> Inputs:
        """Whole blocks, each with its own patients."""
        for name in names:
            if self.block(name).empty:
                raise CannotFit(f"there is no {BLOCK_NAMES.get(name, name)}.")
            if mixed := [column for column, hows in self.measurement(name).items() if len(hows) > 1]:
                raise CannotFit(
                    f"{name} is not measured alike for all: {mixed[0]} is "
                    f"{' and '.join(self.measurement(name)[mixed[0]])}."
                )
        return {name: self.block(name) for name in names}

    def sample(self, inputs: Inputs, endpoint: str, patients: pd.Index | None = None) -> Sample:
        """Of `patients`, or by default of everyone with no reason to be left out."""
        if patients is None:
            patients = (reasons := self.exclusions(inputs, endpoint)).index[reasons.isna()]
        return Sample(
            {name: table.loc[patients].rename_axis(KEY) for name, table in inputs.items()},
            self.outcome(patients, endpoint),
        )


_study_of, _turn = lru_cache(maxsize=3)(Study), Lock()


@contextmanager
def studying(selection: Selection) -> Iterator[Study]:
    """A worker's fits to one cohort share what it has read. Its threads take turns: they would share seeds too."""
    with _turn:
        yield _study_of(selection)
