"""A frozen model on another cohort. Nothing is refitted, and that cohort's outcomes are read only to judge it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from lymphlake.ingest.issues import some
from lymphlake.models.frozen import Frozen
from lymphlake.models.survival.effects import likelihood_ratio
from lymphlake.models.validation.data import CannotFit, Prediction, Sample
from lymphlake.models.validation.engine import check_enough, on_one_cohort
from lymphlake.pipeline.analyses.describing import add_attention, add_effects, describe
from lymphlake.pipeline.analyses.matching import complete, inputs_for
from lymphlake.pipeline.analyses.provenance import provenance
from lymphlake.pipeline.analyses.results import Results, counts
from lymphlake.pipeline.analyses.study import UNKNOWN_OUTCOME, Study

MIN_EVENTS = 5
MAX_DRIFT = 0.15


def _compare(results: Results, away: Study, sample: Sample, prediction: Prediction, name: str, other: Frozen) -> None:
    theirs, rows = complete(inputs_for(other, away, []))
    check_enough(both := sample.outcome.take(shared := sample.patients.isin(theirs)), MIN_EVENTS)
    less = other.predict(rows).take(theirs.get_indexer(sample.patients[shared]))
    results.metrics(on_one_cohort(both, prediction.take(shared), away.settings.validation, less), both, name)
    if both.time is not None:
        ratio = likelihood_ratio(less.score[:, None], prediction.score[shared, None], both)
        results.metric("likelihood_ratio", ratio, both, name)


def validate_externally(
    results: Results,
    away: Study,
    frozen: Frozen,
    references: Mapping[str, Frozen],
    trained_on: Sequence[str],
    is_primary: bool,
) -> None:
    """`trained_on` are this lake's cohorts that the model has seen. An imported model's patients cannot be known."""
    endpoint, settings, notes = results.endpoint, frozen.settings.validation, list[str]()
    inputs = inputs_for(frozen, away, notes)
    reasons = away.exclusions(inputs, endpoint, trained_on)
    results.by_patient("analysis_patients", reasons.to_frame())
    is_new = reasons.isna() | (reasons == UNKNOWN_OUTCOME)
    if not is_new.any():
        raise CannotFit(f"none of its patients can be scored: {some(reasons.unique())}.")
    # Everyone with the inputs is scored together, so that no score depends on who has an outcome or was left out.
    everyone, rows = complete(inputs)
    prediction, new = frozen.predict(rows), np.flatnonzero(is_new[everyone])
    results.predictions(everyone[new], prediction.take(new))
    results.add("provenance", provenance(away, frozen.columns))
    add_attention(results, away, everyone[new], prediction.take(new))
    if not trained_on:
        notes.append("The model is imported, so it cannot be checked that it was trained on none of these patients.")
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
    for name, other in references.items():
        with suppress(CannotFit):
            _compare(results, away, sample, prediction, name, other)
    results.status("fitted", is_primary=is_primary, settings=away.selection.settings, **counts(outcome))
