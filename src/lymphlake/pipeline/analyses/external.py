"""A frozen model on another cohort. Nothing is refitted, and that cohort's outcomes are read only to judge it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lymphlake.ingest.issues import some
from lymphlake.models.catalogue import Model
from lymphlake.models.survival.effects import likelihood_ratio
from lymphlake.models.transcriptome.scales import within_sample_ranks
from lymphlake.models.validation.data import CannotFit, Estimator, Inputs
from lymphlake.models.validation.engine import check_enough, on_one_cohort
from lymphlake.pipeline.analyses import blocks
from lymphlake.pipeline.analyses.describing import add_attention, add_effects, describe
from lymphlake.pipeline.analyses.results import Results, counts
from lymphlake.pipeline.analyses.study import BLOCK_NAMES, Study

MIN_EVENTS = 5
MAX_DRIFT = 0.15
UNKNOWN_OUTCOME = "outcome unknown"


@dataclass
class Frozen:
    """A model fitted to all of its training patients, with what it must be given."""

    estimator: Estimator
    columns: dict[str, pd.Index]
    measured: dict[str, dict[str, set[str]]]
    share_high: float

    @classmethod
    def fit(cls, study: Study, model: Model, endpoint: str) -> "Frozen":
        key = ("frozen", model.name, endpoint)
        if key not in study.memo:
            sample = study.sample(study.inputs(model.blocks), endpoint)
            check_enough(sample.outcome, study.settings.validation.min_events)
            estimator = model.make().fit(sample.inputs, sample.outcome)
            columns = {name: block.columns for name, block in sample.inputs.items()}
            measured = {name: study.measurement(name) for name in columns}
            study.memo[key] = cls(estimator, columns, measured, float(estimator.predict(sample.inputs).high.mean()))
        return study.memo[key]  # type: ignore[return-value]

    def _genes(self, name: str, study: Study, notes: list[str]) -> pd.DataFrame:
        table, chosen = study.block("log_expression"), getattr(self.estimator, "genes", self.columns[name])
        share, least = chosen.isin(table.columns).mean(), study.settings.expression.min_gene_share
        if share < least:
            raise CannotFit(f"it has {share:.0%} of the model's {len(chosen):,} genes, and {least:.0%} are needed.")
        notes.append(f"It has {share:.0%} of the model's {len(chosen):,} genes.")
        table = table.reindex(columns=self.columns[name])
        return within_sample_ranks(table) if name == "expression" else table

    def _block(self, name: str, study: Study, notes: list[str]) -> pd.DataFrame:
        wanted = self.columns[name]
        if name in ("expression", "log_expression"):
            return self._genes(name, study, notes)
        if name == "mutations":
            table = blocks.mutations(study.connection, study.cohorts, list(wanted))
            if (share := table.notna().any().mean()) < study.settings.expression.min_gene_share:
                raise CannotFit(f"its mutation files name only {share:.0%} of the model's {len(wanted)} genes.")
            return table
        table = study.predictors if name == "clinical" else study.block(name)
        if name == "baseline":
            table = study.predictors.combine_first(table)
        used = [
            column for column in wanted if ": " not in column or name != "baseline"
        ]  # a one-hot level may be absent
        if lacking := [column for column in used if column not in table or table[column].isna().all()]:
            raise CannotFit(f"it lacks {some(lacking)}." if len(table) else f"it has no {BLOCK_NAMES.get(name, name)}.")
        for column, how in ((c, study.measurement(name).get(c)) for c in wanted):
            if how != (ours := self.measured[name].get(column)):
                raise CannotFit(
                    f"its {column} is measured otherwise: ({some(how or ())}), against ({some(ours or ())})."
                )
        return table.reindex(columns=wanted).dropna(how="all")

    def inputs(self, study: Study, notes: list[str]) -> Inputs:
        """`study`'s blocks in the training columns. They are refused unless names, units and weights are the same."""
        return {name: self._block(name, study, notes) for name in self.columns}


def _rows(inputs: Inputs, patients: pd.Index) -> Inputs:
    return {name: table.loc[patients] for name, table in inputs.items()}


def _scored(inputs: Inputs) -> pd.Index:
    patients = next(iter(inputs.values())).index
    return patients[np.all([patients.isin(table.index) for table in inputs.values()], axis=0)]


def validate_externally(
    results: Results, home: Study, away: Study, model: Model, references: Mapping[str, Model], is_primary: bool
) -> None:
    endpoint, settings, notes = results.endpoint, home.settings.validation, list[str]()
    frozen = Frozen.fit(home, model, endpoint)
    inputs = frozen.inputs(away, notes)
    reasons = away.exclusions(inputs, endpoint, home.cohorts)
    results.by_patient("analysis_patients", reasons.to_frame())
    # Everyone with the inputs is scored together, so that no score depends on who has an outcome or was left out.
    everyone = _scored(inputs)
    if not (reasons.isna() | (reasons == UNKNOWN_OUTCOME)).any():
        raise CannotFit(f"none of its patients can be scored: {some(reasons.unique())}.")
    prediction = frozen.estimator.predict(_rows(inputs, everyone))
    new = np.flatnonzero(reasons[everyone].isna() | (reasons[everyone] == UNKNOWN_OUTCOME))
    results.predictions(everyone[new], prediction.take(new))
    add_attention(results, away, everyone[new], prediction.take(new))
    if "expression" in inputs and ("counts" in home.expression_units) != ("counts" in away.expression_units):
        notes.append(
            "Only one side is in counts, which rank long genes higher. Give both as FPKM or TPM for a fair test."
        )
    results.note("inputs", notes)
    if len(new) >= 20 and abs((share := prediction.high[new].mean()) - frozen.share_high) > MAX_DRIFT:
        results.note(
            "drift", [f"{share:.0%} of patients are called high risk, against {frozen.share_high:.0%} in training."]
        )

    judged = np.flatnonzero(reasons[everyone].isna())
    sample, prediction = away.sample(inputs, endpoint, everyone[judged]), prediction.take(judged)
    try:
        check_enough(outcome := sample.outcome, MIN_EVENTS)
    except CannotFit as error:
        raise CannotFit(f"its patients are scored, but the scores cannot be judged: {error}") from error
    results.metrics(estimates := on_one_cohort(outcome, prediction, settings), outcome)
    describe(results, away, sample, prediction, estimates)
    if outcome.time is not None:
        add_effects(results, [(prediction.high * 1.0, prediction.risk)], outcome)
    for other in references.values():
        with suppress(CannotFit):
            reference = Frozen.fit(home, other, endpoint)
            theirs = _scored(their_inputs := reference.inputs(away, []))
            check_enough(both := outcome.take(shared := sample.patients.isin(theirs)), MIN_EVENTS)
            less = reference.estimator.predict(_rows(their_inputs, theirs)).take(
                theirs.get_indexer(sample.patients[shared])
            )
            results.metrics(on_one_cohort(both, prediction.take(shared), settings, less), both, other.name)
            if both.time is not None:
                results.metric(
                    "likelihood_ratio",
                    likelihood_ratio(less.score[:, None], prediction.score[shared, None], both),
                    both,
                    other.name,
                )
    results.status("fitted", is_primary=is_primary, settings=home.selection.settings, **counts(outcome))
