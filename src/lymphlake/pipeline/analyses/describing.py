"""The tables that describe a held-out or external prediction: curves, Cox tables, calibration and attention."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lymphlake.models.survival import inference
from lymphlake.models.survival.effects import log_effect
from lymphlake.models.transcriptome.associations import associations
from lymphlake.models.validation.calibration import calibration_table, decision_curves
from lymphlake.models.validation.data import CannotFit, Outcome, Prediction, Sample
from lymphlake.models.validation.intervals import Estimates
from lymphlake.models.validation.metrics import Judge
from lymphlake.pipeline.analyses import blocks
from lymphlake.pipeline.analyses.results import Results
from lymphlake.pipeline.analyses.study import Study

MUTATED_GENES, EXPRESSED_GENES = ["TP53", "MYD88", "CD79B"], ["MYC", "IRF4"]
GROUP_ORDER = {"LL": 0, "L": 0.5, "LS": 1, "SL": 2, "S": 2.5, "SS": 3}


def add_cox_table(results: Results, name: str, terms: pd.DataFrame, outcome: Outcome) -> None:
    try:
        results.add("cox_tables", inference.cox_table(terms, outcome).assign(cox_table=name))
    except CannotFit as error:
        results.note("cox_table", [f"The table `{name}` is left out: {error}"])


def add_curves(results: Results, grouping: str, groups: np.ndarray, outcome: Outcome) -> None:
    results.add("survival_curves", inference.survival_curves(groups, outcome).assign(grouping=grouping))


def add_effects(results: Results, repeats: Sequence[tuple[np.ndarray, np.ndarray]], outcome: Outcome) -> None:
    """The hazard ratio of the groups and the calibration slope, from each repeat's `high` and `risk`."""
    folded = results.protocol == "cross_validated"
    if effect := log_effect([high for high, _ in repeats], outcome, folded):
        results.metric("hazard_ratio", ratio := effect.exp(), outcome)
        if results.model == "survival_groups":
            inverse = ratio._replace(value=1 / ratio.value, ci_low=1 / ratio.ci_high, ci_high=1 / ratio.ci_low)
            results.metric("hazard_ratio_long_to_short", inverse, outcome)
    log_hazards = [
        np.log(-np.log1p(-risk[:, 0].clip(1e-9, 1 - 1e-9)))
        for _, risk in repeats
        if risk.size and np.isfinite(risk[:, 0]).any()
    ]
    results.metric("calibration_slope", log_effect(log_hazards, outcome, folded), outcome)


def _markers(study: Study, patients: pd.Index) -> pd.DataFrame:
    """What the expression paper sets beside its groups, as far as the cohort has it."""
    clinical = study.predictors.reindex(patients)
    origin = clinical.abc if clinical.abc.notna().any() else (1 - clinical.hans_gcb).rename("non_gcb")
    mutated = blocks.mutations(study.connection, study.cohorts, MUTATED_GENES).reindex(patients).add_suffix(" mutated")
    expressed = (
        study.block("log_expression").reindex(columns=EXPRESSED_GENES).reindex(patients).add_suffix(" log2 expression")
    )
    table = pd.concat([clinical.ipi, origin, mutated, expressed, clinical.age_over_60], axis=1)
    return table.loc[:, table.notna().mean() >= 0.25]


def _survival_groups(results: Results, study: Study, sample: Sample, prediction: Prediction) -> None:
    four, two = prediction.label, np.where(prediction.high, "S", "L")
    add_curves(results, "predicted, two groups", two, sample.outcome)
    if (known := study.has_outcome(sample.patients, "pfs")).any():
        for grouping, groups in (("predicted", four), ("predicted, two groups", two)):
            add_curves(
                results.under(endpoint="pfs"), grouping, groups[known], study.outcome(sample.patients[known], "pfs")
            )
    levels = sorted(set(four), key=GROUP_ORDER.__getitem__)
    dummies = pd.DataFrame({f"{level} against {levels[0]}": four == level for level in levels[1:]})
    add_cox_table(results, "groups", dummies, sample.outcome)
    markers = _markers(study, sample.patients)
    results.add("group_associations", associations(four, markers))
    middle = np.isin(four, ["LS", "SL"])
    for name, groups, rows in (("S against L", two, markers), ("LS against SL", four[middle], markers[middle])):
        if len(set(groups)) == 2:
            results.add("group_associations", associations(groups, rows.add_suffix(f", {name}")))
    terms = markers.drop(columns="age_over_60", errors="ignore")
    add_cox_table(
        results,
        "multivariable",
        terms.assign(**{"group, a step from LL to SS": [GROUP_ORDER[g] for g in four]}),
        sample.outcome,
    )


def _competing_risks(
    results: Results, study: Study, sample: Sample, prediction: Prediction, terms: pd.DataFrame
) -> None:
    outcome, causes = (
        sample.outcome,
        study.outcomes.cause_of_death.reindex(sample.patients).fillna("unknown").to_numpy(),
    )
    if (causes[outcome.event] != "unknown").any():
        results.add("cumulative_incidence", inference.cumulative_incidence(prediction.label, outcome, causes))
        for cause in ("lymphoma", "other"):
            specific = Outcome(outcome.event & (causes == cause), outcome.time, outcome.cohort)
            add_cox_table(results, f"cause-specific: {cause}", terms, specific)


def add_attention(results: Results, study: Study, patients: pd.Index, prediction: Prediction) -> None:
    if prediction.attention is not None:
        tiles = study.bags[1].loc[patients].reset_index()
        results.add(
            "tile_attention",
            tiles.assign(eval_cohort=tiles.cohort, attention=np.concatenate(prediction.attention.tolist())),
        )


def describe(results: Results, study: Study, sample: Sample, prediction: Prediction, estimates: Estimates) -> None:
    outcome = sample.outcome
    judge = Judge.of(outcome, study.settings.validation.horizons_years)
    results.add("calibration", calibration_table(judge, prediction.risk))
    results.add("decision_curves", decision_curves(judge, estimates))
    if outcome.time is None:
        return
    add_curves(results, "predicted", prediction.label, outcome)
    ipi = study.predictors.ipi.reindex(sample.patients)
    terms = ipi.to_frame()
    if results.model != "ipi":
        terms = terms.loc[:, terms.notna().mean() >= 0.5].assign(
            **{"score, for one SD": prediction.score / (prediction.score.std() or 1)}
        )
    add_cox_table(results, "score", terms, outcome)
    if results.endpoint == "os":
        _competing_risks(results, study, sample, prediction, terms)
    if results.model == "survival_groups":
        _survival_groups(results, study, sample, prediction)
