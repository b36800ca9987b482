"""What the models found."""

import pyarrow as pa

from lymphlake.lake.schema import BOOL, COHORT, DOUBLE, INT, LONG, PATIENT, TEXT, Column, Table
from lymphlake.lake.tables.images import SLIDE, TILE

ANALYSIS = Column("analysis", TEXT, "The training cohort, or an analysis named in lake.yaml.")
ENDPOINT = Column("endpoint", TEXT, "os, pfs, rr (relapsed or refractory) or no_cr (no complete response).")
FIT = (
    ANALYSIS,
    Column("model", TEXT, "The model."),
    ENDPOINT,
    Column("fit_id", TEXT, "The content key of the fit's data, settings and seed."),
)
EVALUATION = (
    *FIT,
    Column("protocol", TEXT, "cross_validated (the headline), external, paper, shuffled or apparent."),
    Column("eval_cohort", TEXT, "The cohort that was scored; the analysis, for a pooled figure."),
)
EVALUATION_KEY = ("analysis", "model", "endpoint", "protocol", "eval_cohort")
INTERVAL = (Column("ci_low", DOUBLE, "The 95% interval."), Column("ci_high", DOUBLE, "The 95% interval."))
COUNTS = (Column("n_patients", INT, "Patients."), Column("n_events", INT, "Patients who had the event."))
P_VALUE = Column("p_value", DOUBLE, "Two-sided, and not corrected for multiplicity.")
FDR = Column("fdr", DOUBLE, "Benjamini-Hochberg, over the model's terms.")
HORIZON = Column("horizon_years", DOUBLE, "The time at which risk is judged.", "years")
TERM = Column("term", TEXT, "The predictor.")
GROUP = Column("risk_group", TEXT, "The group.")
HAZARD_RATIO = Column("hazard_ratio", DOUBLE, "Above 1, the event comes sooner.")
TIME = Column("time_years", DOUBLE, "Time from the cohort's origin.", "years")

PRIMARY = Column("is_primary", BOOL, "Whether its comparison with the IPI was fixed beforehand as the main one.")
SETTINGS = Column("settings", TEXT, "The settings used, seed included, as JSON.")
PACKAGE = Column("package_version", TEXT, "The release of lymphlake.")

TABLES = (
    Table(
        "model_fits",
        "Every evaluation that was tried, and why one was not.",
        EVALUATION_KEY,
        (
            *EVALUATION,
            Column("status", TEXT, "fitted, skipped (it lacks data) or failed."),
            Column("reason", TEXT, "Why it was skipped or failed."),
            PRIMARY,
            *COUNTS,
            Column("n_predictors", INT, "Columns offered to the model."),
            Column("n_resamples", INT, "Folds or bootstrap refits."),
            Column("n_failed", INT, "Those that did not converge, and were left out."),
            SETTINGS,
            PACKAGE,
        ),
        keeps_history=True,
    ),
    Table(
        "provenance",
        "Each file and set of weights that a fit was made from.",
        (),
        (
            *EVALUATION,
            COHORT,
            Column("kind", TEXT, "slide, weights, or a kind of `sources`."),
            Column("name", TEXT, "The file's path within the cohort's folder, or the weights' name."),
            Column("sha256", TEXT, "The hash of its content when the fit was made; of weights, its start."),
            SETTINGS,
            Column("seed", LONG, "The seed of every split and resample."),
            PACKAGE,
        ),
        keeps_history=True,
    ),
    Table(
        "frozen_models",
        "Each model, fitted to all of its training patients.",
        ("analysis", "model", "endpoint"),
        (
            *FIT,
            Column("blocks", pa.list_(TEXT), "The kinds of data that it reads."),
            Column("compared_with", pa.list_(TEXT), "The models that it is compared with."),
            PRIMARY,
            Column("synthetic", BOOL, "Whether it was trained on synthetic data."),
            Column("imported", BOOL, "Whether it came from another lake."),
            *COUNTS,
            PACKAGE,
            Column("content", pa.binary(), "The model, as safetensors."),
        ),
    ),
    Table(
        "model_metrics",
        "How well each model predicts.",
        (*EVALUATION_KEY, "metric", "horizon_years", "versus"),
        (
            *EVALUATION,
            Column("metric", TEXT, "c_index, auroc, hazard_ratio, and more."),
            HORIZON,
            Column("versus", TEXT, "The other model, if the value is a paired difference: this model less that one."),
            Column("value", DOUBLE, "The estimate."),
            *INTERVAL,
            P_VALUE,
            *COUNTS,
        ),
        keeps_history=True,
    ),
    Table(
        "predictions",
        "Each patient's score from models that were not trained on them, averaged over repeats.",
        (*EVALUATION_KEY, "patient_id"),
        (
            *EVALUATION,
            PATIENT,
            Column("score", DOUBLE, "Higher always means higher risk."),
            Column("label", TEXT, "The predicted group, cut on training data."),
            Column("probability", DOUBLE, "Of the event for rr and no_cr; of short survival for survival_groups."),
        ),
        keeps_history=True,
    ),
    Table(
        "analysis_patients",
        "Who entered each model, and why the others did not.",
        (*EVALUATION_KEY, "patient_id"),
        (*EVALUATION, PATIENT, Column("excluded_because", TEXT, "NULL for a patient who entered.")),
    ),
    Table(
        "model_notes",
        "What the guards found, and what a model decided for itself.",
        (),
        (*EVALUATION, Column("guard", TEXT, "The kind of note."), Column("message", TEXT, "What was found.")),
    ),
    Table(
        "model_coefficients",
        "Each model's terms, from its fit to all training patients, and how stable they are across folds.",
        ("analysis", "model", "endpoint", "term"),
        (
            *FIT,
            TERM,
            Column(
                "coefficient",
                DOUBLE,
                "Penalised log hazard ratio for one SD; Gini importance; or a gene's effect size.",
            ),
            Column("fold_sd", DOUBLE, "The coefficient's standard deviation over the training folds."),
            Column("selected_share", DOUBLE, "The share of training folds that used the term."),
            Column("same_sign_share", DOUBLE, "The share of training folds that gave it the same sign."),
            Column(
                "permutation_importance", DOUBLE, "For the forest: the held-out AUROC lost by shuffling the variable."
            ),
        ),
    ),
    Table(
        "cox_tables",
        "Unpenalised Cox tables, for inference.",
        (*EVALUATION_KEY, "cox_table", "term"),
        (
            *EVALUATION,
            Column("cox_table", TEXT, "Which regression the row belongs to."),
            TERM,
            HAZARD_RATIO,
            *INTERVAL,
            P_VALUE,
            Column(
                "proportional_hazards_p",
                DOUBLE,
                "Schoenfeld's test; a small value means that the ratio changes over time.",
            ),
            *COUNTS,
        ),
    ),
    Table(
        "survival_curves",
        "Kaplan-Meier curves of each model's groups.",
        (*EVALUATION_KEY, "grouping", "risk_group", "time_years"),
        (
            *EVALUATION,
            Column("grouping", TEXT, "predicted; or what else the groups were made from."),
            GROUP,
            TIME,
            Column("survival", DOUBLE, "The share free of the event."),
            *INTERVAL,
            Column("n_at_risk", INT, "Patients still followed, and free of the event, just before this time."),
            Column("logrank_p", DOUBLE, "The log-rank test across the grouping."),
        ),
    ),
    Table(
        "calibration",
        "Predicted against observed risk, by quantile of the prediction.",
        (*EVALUATION_KEY, "horizon_years", "bin"),
        (
            *EVALUATION,
            HORIZON,
            Column("bin", INT, "From 1, the lowest risk."),
            Column("predicted", DOUBLE, "Mean predicted risk."),
            Column("observed", DOUBLE, "Observed risk, by Kaplan-Meier."),
            *INTERVAL,
            COUNTS[0],
        ),
    ),
    Table(
        "decision_curves",
        "Net benefit of treating the patients whose predicted risk passes a threshold.",
        (*EVALUATION_KEY, "horizon_years", "threshold"),
        (
            *EVALUATION,
            HORIZON,
            Column("threshold", DOUBLE, "The risk from which one would treat."),
            Column("net_benefit", DOUBLE, "True positives less weighted false positives, per patient."),
            *INTERVAL,
            Column("net_benefit_treat_all", DOUBLE, "The same, were everyone treated."),
        ),
    ),
    Table(
        "feature_screens",
        "Each feature alone against the outcome.",
        ("analysis", "model", "endpoint", "term"),
        (*FIT, TERM, HAZARD_RATIO, *INTERVAL, P_VALUE, FDR, *COUNTS),
    ),
    Table(
        "batch_checks",
        "Whether a model has learned the batch that patients came in, and not their disease.",
        ("analysis", "model", "endpoint", "batch_kind"),
        (
            *FIT,
            Column("batch_kind", TEXT, "tma, slide, centre or cohort."),
            Column("n_batches", INT, "How many batches there are."),
            Column(
                "batch_accuracy", DOUBLE, "Cross-validated balanced accuracy of telling the batch from the features."
            ),
            Column("chance_accuracy", DOUBLE, "What guessing would give."),
            Column(
                "batch_features",
                TEXT,
                "The features that the batch explains most of, with that share of their variance.",
            ),
            Column("outcome_p", DOUBLE, "The log-rank test of the outcome across batches."),
            Column("c_index", DOUBLE, "The cross-validated C-index."),
            Column(
                "c_index_batches_held_out", DOUBLE, "The C-index within each batch, from a model that saw none of it."
            ),
            Column("flagged", BOOL, "Features mark the batch, and the outcome differs by batch."),
        ),
    ),
    Table(
        "cumulative_incidence",
        "Death from lymphoma and from other causes, each with the other as a competing risk (Aalen-Johansen).",
        (*EVALUATION_KEY, "risk_group", "cause", "time_years"),
        (
            *EVALUATION,
            GROUP,
            Column("cause", TEXT, "lymphoma, other or unknown."),
            TIME,
            Column("incidence", DOUBLE, "The share who have died of this cause."),
        ),
    ),
    Table(
        "group_associations",
        "How groups differ in other measurements: the predicted survival groups, or patients by their R/R outcome.",
        (*EVALUATION_KEY, "term", "risk_group"),
        (
            *EVALUATION,
            TERM,
            GROUP,
            Column("mean", DOUBLE, "The mean, or for a flag the share."),
            COUNTS[0],
            P_VALUE,
            FDR,
        ),
    ),
    Table(
        "tile_attention",
        "How much each tile counted, in a model that was not trained on its patient.",
        (*EVALUATION_KEY, "slide_id", "tile_id"),
        (*EVALUATION, COHORT, PATIENT, SLIDE, TILE, Column("attention", DOUBLE, "Sums to 1 over a patient's tiles.")),
    ),
    Table(
        "expression_quality",
        "The quality of each patient's expression sample.",
        ("cohort", "patient_id"),
        (
            COHORT,
            PATIENT,
            Column("depth", DOUBLE, "The sum of the sample's values: its reads, for counts. NULL for log2."),
            Column("n_genes_detected", INT, "Genes above the cohort's lowest value."),
            Column("correlation_with_median", DOUBLE, "With the cohort's median sample, in log2."),
            Column("is_outlier", BOOL, "Far below the cohort in either."),
            Column("expressed_sex", TEXT, "By XIST and the Y genes, where they are measured and clear."),
            *(Column(f"pc{n}", DOUBLE, "A principal component of all cohorts together.") for n in (1, 2, 3)),
        ),
    ),
)
