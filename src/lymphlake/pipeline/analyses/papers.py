"""Each paper's own protocol and analyses, for the models that it describes."""

from functools import partial

import numpy as np
import pandas as pd

from lymphlake.models.catalogue import Model
from lymphlake.models.survival import paper
from lymphlake.models.transcriptome.associations import associations
from lymphlake.models.validation.data import CannotFit, Estimator, Sample
from lymphlake.models.validation.engine import HeldOut, on_one_cohort
from lymphlake.models.validation.intervals import Estimate
from lymphlake.models.validation.splits import random_test_sets
from lymphlake.pipeline.analyses.describing import add_curves, add_effects, describe
from lymphlake.pipeline.analyses.results import Results, counts
from lymphlake.pipeline.analyses.study import Study

MORPH_MODELS = (
    "cox_clinical",
    "cox_geometry",
    "cox_clinical_geometry",
    "cox_geometry_measured",
    "cox_clinical_geometry_measured",
)
RELAPSE_SPLITS = 10
TOP_VARIABLES = 6


def _dlbcl_morph(results: Results, study: Study, model: Model, sample: Sample) -> None:
    """As in the paper, the clinical model too is fitted to the patients who have geometry, if any do."""
    patients, settings = sample.patients, study.settings.validation
    if (
        model.blocks == ("clinical",)
        and sample.outcome.event[with_shapes := patients.isin(study.block("geometry").index)].sum()
        >= settings.min_events
    ):
        patients = patients[with_shapes]
    tables = [study.block(name if name == "clinical" else f"paper {name}") for name in model.blocks]
    x = paper.design(pd.concat([table.fillna(table.mean()).loc[patients] for table in tables], axis=1))
    outcome, penalty = study.outcome(patients, "os"), paper.COMBINED_PENALTY * (len(tables) > 1)
    recipes = {
        "paper": partial(paper.optimism_corrected, x, outcome, penalty, settings.bootstraps, settings.seed),
        "shuffled": partial(paper.on_shuffled_outcomes, x, outcome, penalty, settings.seed),
    }
    for protocol, recipe in recipes.items():
        own = results.under(protocol=protocol)
        try:
            if x.shape[1] > outcome.event.sum() * 1.2:
                raise CannotFit(
                    f"{x.shape[1]} predictors are too many for {outcome.event.sum()} events, with no penalty."
                )
            corrected = recipe()
        except CannotFit as error:
            own.status("skipped", reason=str(error), **counts(outcome))
            continue
        own.metric("c_index", corrected.c_index, outcome)
        own.status(
            "fitted",
            n_predictors=x.shape[1],
            n_resamples=corrected.n_resamples,
            n_failed=corrected.n_failed,
            **counts(outcome),
        )


def _survival_groups(results: Results, study: Study, model: Model, sample: Sample) -> None:
    from lymphlake.models.transcriptome.groups import outcome_groups

    groups = outcome_groups(sample.outcome, study.settings.expression)[0]
    add_curves(results.under(protocol="apparent"), "made from the outcome: no prediction", groups, sample.outcome)
    settings, results = study.settings.validation, results.under(protocol="paper")
    [fold] = HeldOut.run(
        model.make, sample, random_test_sets(sample.outcome, 3, 1, settings.seed), settings.horizons_years
    ).folds
    test = sample.take(fold.rows)
    results.metrics(estimates := on_one_cohort(test.outcome, fold.prediction, settings), test.outcome)
    add_effects(results, [(fold.prediction.high * 1.0, fold.prediction.risk)], test.outcome)
    describe(results, study, test, fold.prediction, estimates)
    results.status("fitted", n_resamples=1, n_failed=0, **counts(test.outcome))


def _relapse_splits(results: Results, study: Study, model: Model, sample: Sample) -> None:
    tests = random_test_sets(sample.outcome, 5, RELAPSE_SPLITS, study.settings.validation.seed)
    held, results = HeldOut.run(model.make, sample, tests, []), results.under(protocol="paper")
    results.metrics(held.estimates(), sample.outcome)
    spreads = pd.DataFrame([{m.name: v[0] for m, v in fold.items()} for fold in held.per_fold()]).std()
    for name in ("auroc", "accuracy", "precision", "recall", "f1"):
        results.metric(f"{name}_sd", Estimate(spreads[name]), sample.outcome)
    results.status("fitted", n_resamples=RELAPSE_SPLITS, n_failed=held.n_failed, **counts(sample.outcome))


def _by_rituximab(results: Results, study: Study, sample: Sample, importance: pd.Series) -> None:
    """Overall survival by each of the forest's top variables, with and without rituximab."""
    patients = sample.patients[study.has_outcome(sample.patients, "os")]
    table, rituximab = sample.inputs["baseline"].loc[patients], study.predictors.rituximab.reindex(patients)
    names = dict.fromkeys(
        term if term in table else term.rpartition(": ")[0] for term in importance.sort_values(ascending=False).index
    )
    arms = (
        {"with rituximab": rituximab == 1, "without rituximab": rituximab == 0}
        if rituximab.notna().any()
        else {"all": rituximab.isna()}
    )
    for name in [name for name in names if name != "rituximab"][:TOP_VARIABLES]:
        values, limits = table[name], study.settings.relapse.normal_ranges.get(name)
        cut = values.min() if values.nunique() == 2 else values.median()
        groups = np.where(values > cut, f"over {cut:g}", f"{cut:g} or under")
        groups = np.select([values < limits[0], values > limits[1]], ["low", "high"], "normal") if limits else groups
        for arm, rows in ((arm, (rows & values.notna()).to_numpy()) for arm, rows in arms.items()):
            if rows.sum() >= 10:
                add_curves(
                    results.under(endpoint="os"), f"{name}, {arm}", groups[rows], study.outcome(patients[rows], "os")
                )


def _relapse_descriptions(results: Results, study: Study, model: Model, sample: Sample, fitted: Estimator) -> None:
    groups = np.where(sample.outcome.event, *(("R/R", "non-R/R") if results.endpoint == "rr" else ("no CR", "CR")))
    if model.name == "rr_nuclei":
        results.add(
            "group_associations",
            associations(groups, sample.inputs["shape"].filter(regex="_mean$").join(sample.inputs["cell_densities"])),
        )
    if model.name == "rr_clinical":
        results.add(
            "group_associations", associations(groups, study.predictors.loc[sample.patients, ["hans_gcb", "abc"]])
        )
        _by_rituximab(results, study, sample, fitted.coefficients())
        gcb = study.predictors.hans_gcb.reindex(sample.patients[study.has_outcome(sample.patients, "os")]).dropna()
        if gcb.nunique() == 2:
            add_curves(
                results.under(endpoint="os"), "Hans", np.where(gcb, "GCB", "non-GCB"), study.outcome(gcb.index, "os")
            )


def follow_paper(results: Results, study: Study, model: Model, sample: Sample, fitted: Estimator) -> None:
    try:
        if sample.outcome.time is None:
            _relapse_descriptions(results.under(protocol="apparent"), study, model, sample, fitted)
            _relapse_splits(results, study, model, sample)
        elif model.name == "survival_groups":
            _survival_groups(results, study, model, sample)
        elif model.name in MORPH_MODELS and results.endpoint == "os":
            _dlbcl_morph(results, study, model, sample)
    except CannotFit as error:
        results.under(protocol="paper").status("skipped", reason=str(error))
