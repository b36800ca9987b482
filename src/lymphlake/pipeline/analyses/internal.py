"""One model on its own training cohort: cross-validation, paired comparisons, guards and the fit to everyone."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from lymphlake.models.catalogue import Model
from lymphlake.models.frozen import Frozen
from lymphlake.models.saving import to_bytes
from lymphlake.models.survival.effects import leading_components, likelihood_ratio, screen
from lymphlake.models.validation.batches import check_batches
from lymphlake.models.validation.data import CannotFit, Estimator, Sample
from lymphlake.models.validation.engine import HeldOut, check_enough, on_one_cohort
from lymphlake.models.validation.guards import guard_notes, n_predictors
from lymphlake.models.validation.importance import PermutationImportance, stability
from lymphlake.models.validation.metrics import Metric
from lymphlake.models.validation.splits import repeated_folds
from lymphlake.pipeline.analyses.blocks import IPI_INPUTS
from lymphlake.pipeline.analyses.describing import add_attention, add_cox_table, add_effects, describe
from lymphlake.pipeline.analyses.papers import follow_paper
from lymphlake.pipeline.analyses.provenance import provenance
from lymphlake.pipeline.analyses.results import Results, counts
from lymphlake.pipeline.analyses.study import Study, has_all

REFERENCE_BLOCKS = {"ipi": "ipi", "cox_clinical": "clinical"}


def _held_out(study: Study, model: Model, endpoint: str, sample: Sample, tests: list[np.ndarray]) -> HeldOut:
    """Remembered, since many models are compared with the same few on the same folds."""
    key = (model.name, endpoint, tuple(sample.patients), np.array(tests).tobytes())
    if key not in study.memo:
        held = HeldOut.run(model.make, sample, tests, study.settings.validation.horizons_years)
        for fold in held.folds:
            fold.coefficients = pd.Series(dtype=float)  # a comparison needs none, and genes make them large
        study.memo[key] = held
    return study.memo[key]  # type: ignore[return-value]


def _compare(
    results: Results, study: Study, model: Model, other: Model, sample: Sample, held: HeldOut, tests: list[np.ndarray]
) -> None:
    """On the patients who have both models' inputs. `other` is fitted within the same folds."""
    inputs = study.inputs(other.blocks)
    shared = has_all(sample.patients, inputs)
    theirs = study.sample(inputs, results.endpoint, sample.patients[shared])
    check_enough(theirs.outcome, study.settings.validation.min_events)
    reference = _held_out(study, other, results.endpoint, theirs, [test[shared] for test in tests])
    results.metrics(held.minus(reference, shared), theirs.outcome, other.name)
    added = [sample.inputs[name][shared] for name in model.blocks if name not in ("ipi", *other.blocks)]
    if other.name in REFERENCE_BLOCKS and theirs.outcome.time is not None and added:
        events = int(theirs.outcome.event.sum())
        base = leading_components([theirs.inputs[REFERENCE_BLOCKS[other.name]]], 3 * events)
        results.metric(
            "likelihood_ratio",
            likelihood_ratio(base, leading_components(added, events), theirs.outcome),
            theirs.outcome,
            other.name,
        )


def _examine_block(results: Results, study: Study, model: Model, sample: Sample, c_index: float) -> None:
    """For a Cox model on one block: each feature alone, and whether the block marks a batch."""
    [(name, block)] = sample.inputs.items()
    if name == "clinical":
        inputs = [column for column in (*IPI_INPUTS, *IPI_INPUTS.values(), "ldh_elevated") if column in block]
        add_cox_table(results.under(protocol="apparent"), "IPI inputs", block[inputs], sample.outcome)
    results.add("feature_screens", screen(block, sample.outcome))
    for kind, rows in study.batches.groupby("batch_kind") if results.endpoint == "os" else ():
        if row := check_batches(model.make, sample, name, rows.batch.reindex(sample.patients)):
            results.add("batch_checks", [row | {"batch_kind": kind, "c_index": c_index}])
            if row["flagged"]:
                message = (
                    f"Survival differs by {kind} (p = {row['outcome_p']:.2g}), and "
                    f"{row['batch_features'] or 'the features together'} "
                    f"can tell the {kind}. With whole batches held out, C is "
                    f"{row['c_index_batches_held_out']:.2f}, against {c_index:.2f}."
                )
                results.note("batch", [message])


def _cross_validate(
    results: Results, study: Study, model: Model, references: Mapping[str, Model], sample: Sample, fitted: Estimator
) -> HeldOut:
    settings, outcome = study.settings.validation, sample.outcome
    tests = repeated_folds(
        outcome, settings.folds, settings.costly_repeats if model.costly else settings.repeats, settings.seed
    )
    shuffling = PermutationImportance("baseline", settings.seed) if model.name == "rr_clinical" else None
    held = HeldOut.run(model.make, sample, tests, settings.horizons_years, shuffling)
    results.metrics(estimates := held.estimates(), outcome)
    terms = stability(fitted.coefficients(), [fold.coefficients for fold in held.folds])
    results.add(
        "model_coefficients", terms.assign(permutation_importance=shuffling.of(terms.term)) if shuffling else terms
    )

    average = held.average()
    scored = np.flatnonzero(~np.isnan(average.score))
    results.predictions(sample.patients, average)
    add_attention(results, study, sample.patients[scored], average.take(scored))
    describe(results, study, sample.take(scored), average.take(scored), estimates)
    if outcome.time is not None:
        add_effects(results, held.by_repeat(settings.folds), outcome)
        if model.name.startswith("cox_") and len(model.blocks) == 1:
            _examine_block(results, study, model, sample, estimates[Metric("c_index")].value)
    for other in references.values():
        with suppress(CannotFit):  # the other model's own row of model_fits says why it cannot be fitted
            _compare(results, study, model, other, sample, held, tests)
    return held


def _freeze(results: Results, study: Study, model: Model, sample: Sample, fitted: Estimator, is_primary: bool) -> None:
    measured = {name: study.measurement(name) for name in model.blocks}
    frozen = Frozen.of(fitted, sample.inputs, study.settings, measured, "counts" in study.expression_units)
    synthetic = study.connection.execute(
        "from cohorts where cohort in ? and synthetic", [list(study.cohorts)]
    ).fetchone()
    row: dict = {"blocks": list(model.blocks), "compared_with": list(model.versus), "content": to_bytes(frozen)}
    row |= {"is_primary": is_primary, "synthetic": bool(synthetic), "imported": False}
    results.add("frozen_models", [row | counts(sample.outcome)])
    results.add("provenance", provenance(study, model.blocks))


def validate_internally(
    results: Results, study: Study, model: Model, references: Mapping[str, Model], is_primary: bool
) -> None:
    inputs, settings = study.inputs(model.blocks), study.settings.validation
    results.by_patient("analysis_patients", study.exclusions(inputs, results.endpoint).to_frame())
    sample = study.sample(inputs, results.endpoint)
    check_enough(sample.outcome, settings.min_events)
    for guard, message in guard_notes(sample):
        results.note(guard, [message])
    fitted = model.make().fit(sample.inputs, sample.outcome)
    results.note("method", fitted.notes)
    held = _cross_validate(results, study, model, references, sample, fitted)
    facts = counts(sample.outcome) | {"n_predictors": n_predictors(sample), "settings": study.selection.settings}
    results.status(
        "fitted", is_primary=is_primary, n_resamples=len(held.folds) + held.n_failed, n_failed=held.n_failed, **facts
    )

    _freeze(results, study, model, sample, fitted, is_primary)

    apparent = results.under(protocol="apparent")
    apparent.metrics(on_one_cohort(sample.outcome, fitted.predict(sample.inputs), settings), sample.outcome)
    apparent.status("fitted", **facts)
    follow_paper(results, study, model, sample, fitted)
