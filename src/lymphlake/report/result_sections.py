"""What the report says of an analysis: who entered it, how the models did, and what the papers found."""

from collections.abc import Iterator
from functools import partial

from lymphlake.report import plots
from lymphlake.report.answers import ENDPOINTS, Answer, headline, model_name
from lymphlake.report.exhibits import Exhibit, Exhibits

FLOW = """
    with counts as (
        select eval_cohort, endpoint, model, excluded_because, count(*) as n
        from analysis_patients where analysis = $analysis group by all
    ),
    flows as (
        select eval_cohort, endpoint, model, coalesce(sum(n) filter (excluded_because is null), 0)::int as included,
            string_agg(n || ' ' || excluded_because, '; ' order by excluded_because) as excluded
        from counts group by all
    )
    select eval_cohort as cohort, endpoint, included, coalesce(excluded, 'none') as excluded,
        string_agg(model, ', ' order by model) as models
    from flows group by all order by all"""
SKIPPED = """
    select eval_cohort as cohort, status, if(status = 'failed', 'See the view model_fits.', reason) as reason,
        string_agg(distinct model, ', ' order by model) as models
    from model_fits where analysis = $analysis and status != 'fitted' and protocol in ('cross_validated', 'external')
    group by all order by all"""
NAME = "model || if(protocol = 'external', ', in ' || eval_cohort, '') as name"
DISCRIMINATION = f"""
    select {NAME}, protocol, value, ci_low, ci_high, n_patients, n_events
    from model_metrics
    where analysis = $analysis and endpoint = $endpoint and metric in ('c_index', 'auroc') and versus is null
        and protocol in ('cross_validated', 'external')
    order by protocol, eval_cohort, model != 'ipi', model"""
DIFFERENCES = f"""
    select {NAME}, protocol, difference as value, ci_low, ci_high, p_adjusted, n_patients, n_events
    from model_comparisons where analysis = $analysis and endpoint = $endpoint and versus = 'ipi'
    order by protocol, eval_cohort, model"""
OWN = "analysis = $analysis and endpoint = $endpoint and protocol = $protocol and eval_cohort = $cohort"
CURVES = f"""
    select risk_group, time_years, survival, ci_low, ci_high, n_at_risk, logrank_p from survival_curves
    where {OWN} and model = $model and "grouping" = 'predicted'
    order by risk_group, time_years"""
ROC = """
    select model, false_positive_rate, sensitivity from roc_curves
    where analysis = $analysis and endpoint = $endpoint and protocol = 'cross_validated' and eval_cohort = $cohort
    order by all"""
FIRST_HORIZON = "model in ('ipi', $model) qualify horizon_years is not distinct from min(horizon_years) over ()"
CALIBRATION = f"""
    select model, horizon_years, predicted, observed, ci_low, ci_high, n_patients from calibration
    where {OWN} and {FIRST_HORIZON}
    order by model, bin"""
DECISIONS = f"""
    select model, horizon_years, threshold, net_benefit, net_benefit_treat_all from decision_curves
    where {OWN} and {FIRST_HORIZON}
    order by model, threshold"""
WEIGHTS = """
    select term as name, coefficient as value, fold_sd, same_sign_share from model_coefficients
    where analysis = $analysis and endpoint = $endpoint and model = $model and coefficient is not null
    order by abs(coefficient) desc, term limit 15"""
IMPORTANCES = """
    select term as name, permutation_importance as value, coefficient as gini_importance from model_coefficients
    where analysis = $analysis and model = 'rr_clinical' and permutation_importance is not null
    order by value desc, term limit 15"""
GENES = """
    with genes as (
        select gene, effect_size from survival_group_genes where analysis = $analysis and split = 'S/L'
        and in_final_model
        order by abs(effect_size) desc, gene limit 24
    ),
    scored as (
        select eval_cohort as cohort, patient_id, ntile(10) over (order by score, patient_id) as tenth from predictions
        where analysis = $analysis and model = 'survival_groups' and protocol = 'cross_validated'
    ),
    logged as (
        select cohort, gene, effect_size, tenth, if(unit = 'log2', value, log2(greatest(value, 0) + 1)) as x
        from expression join genes using (gene) join scored using (cohort, patient_id) where is_primary
    )
    select gene, tenth, avg(z) as mean_z
    from (select *, (x - avg(x) over own) / stddev(x) over own as z
    from logged window own as (partition by cohort, gene))
    group by gene, effect_size, tenth order by effect_size desc, gene, tenth"""
COX_TABLE = f"""
    select term, hazard_ratio as "hazard ratio", ci_low as "95% from", ci_high as "to", p_value as p, n_patients as
    patients
    from cox_tables where {OWN} and model = $model and cox_table = 'score' order by term"""
NOTES = """
    select message, string_agg(distinct model, ', ' order by model) as models from model_notes
    where analysis = $analysis and (guard in ('batch', 'drift') or model = $model) group by all order by all"""
PUBLISHED = """
    with published (paper, model, metric, figure) as (values
        ('Vrabac 2021', 'cox_geometry', 'c_index', '0.635 (0.574 to 0.691)'),
        ('Vrabac 2021', 'cox_clinical', 'c_index', '0.674 (0.602 to 0.737)'),
        ('Vrabac 2021', 'cox_clinical_geometry', 'c_index', '0.700 (0.651 to 0.744)'),
        ('Ma 2025', 'rr_image', 'auroc', '0.65 (SD 0.08)'),
        ('Ma 2025', 'rr_clinical', 'auroc', '0.67 (SD 0.07)'),
        ('Ma 2025', 'rr_fusion', 'auroc', '0.70 (SD 0.04)'),
        ('Albitar 2022', 'survival_groups', 'hazard_ratio_long_to_short', '0.26, outside its own interval (0.278 to
        0.653)')
    )
    select paper, model, metric, figure as published,
        max(value) filter (protocol = 'paper') as "here, by its protocol",
        max(value) filter (protocol = 'shuffled') as "that, on shuffled outcomes",
        max(value) filter (protocol = 'cross_validated') as "here, cross-validated"
    from published join model_metrics using (model, metric)
    where analysis = $analysis and versus is null and endpoint != 'pfs' and protocol != 'external'
    group by all order by paper desc, model"""


def _shown(found: list[Answer], endpoint: str) -> Answer | None:
    """The one model of an endpoint whose curves are drawn. It is chosen by name, never by its result."""
    own = [answer for answer in found if answer.endpoint == endpoint]
    preferred = [answer for name in ("rr_fusion", "rr_clinical") for answer in own if answer.model == name]
    return preferred[0] if preferred else headline(own)


def _curves(exhibits: Exhibits, analysis: str, answer: Answer, with_fit: bool) -> Iterator[Exhibit]:
    for row in filter(None, (answer.home, *answer.away[:3])):
        values = {
            "endpoint": answer.endpoint,
            "model": answer.model,
            "protocol": row.protocol,
            "cohort": row.eval_cohort,
        }
        add, where = (
            partial(exhibits.add, analysis=analysis, **values),
            "held out" if row is answer.home else f"in {row.eval_cohort}",
        )
        outcome, name = ENDPOINTS[answer.endpoint], model_name(answer.model)
        caption = "Groups were cut on training patients alone. Bands are 95% intervals."
        yield from add(f"{outcome.capitalize()} by {name}, {where}", caption, CURVES, plots.kaplan_meier)
        if with_fit and any(row is first for first in (answer.home, *answer.away[:1])):
            caption = "A calibrated model lies on the diagonal."
            yield from add(f"Calibration for {outcome}, {where}", caption, CALIBRATION, plots.calibration)
            caption = "A model is of use where its curve lies above the others, and above zero."
            yield from add(f"Decision curves for {outcome}, {where}", caption, DECISIONS, plots.decision_curves)
            if row is answer.home:
                yield from add(
                    f"Cox regression of {outcome} on {name}", "On held-out scores, so p is approximate.", COX_TABLE
                )


def inclusion(exhibits: Exhibits, analysis: str) -> Iterator[Exhibit]:
    add = partial(exhibits.add, analysis=analysis)
    yield from add("Who was included", "Each patient who was left out is counted under the first reason.", FLOW)
    yield from add("Models that were not fitted or judged", "", SKIPPED)


def results(exhibits: Exhibits, analysis: str, found: list[Answer]) -> Iterator[Exhibit]:
    add, main = partial(exhibits.add, analysis=analysis), headline(found)
    for endpoint in dict.fromkeys(answer.endpoint for answer in found):
        outcome, metric = ENDPOINTS[endpoint], "C-index" if endpoint in ("os", "pfs") else "AUROC"
        marks = "With 95% intervals. Circles are cross-validated, and squares are in another cohort."
        forest = partial(plots.forest_plot, axis_label=metric, no_effect=0.5)
        yield from add(f"Predicting {outcome}", marks, DISCRIMINATION, forest, endpoint=endpoint)
        forest = partial(plots.forest_plot, axis_label=f"{metric} less the IPI's", no_effect=0)
        yield from add(
            f"Against the IPI, for {outcome}", f"On the same patients. {marks}", DIFFERENCES, forest, endpoint=endpoint
        )
        caption = "From each patient's held-out score, averaged over repeats."
        yield from add(f"ROC curves for {outcome}", caption, ROC, plots.roc, endpoint=endpoint, cohort=analysis)
        if shown := _shown(found, endpoint):
            yield from _curves(exhibits, analysis, shown, with_fit=endpoint != "pfs")
    for answer in found:
        if answer is not main and (answer.model, answer.endpoint) in (("ipi", "os"), ("survival_groups", "os")):
            yield from _curves(exhibits, analysis, answer, with_fit=False)
    caption = (
        "The genes that best split short from long survival. They were chosen on these patients, which flatters them."
    )
    yield from add("Gene expression by predicted risk", caption, GENES, plots.gene_heatmap)
    if main:
        bars, values = partial(plots.bars, axis_label="Log hazard ratio for one SD"), {"model": main.model}
        if main.model.startswith("cox_"):
            caption = "Penalised, and from the fit to all patients."
            yield from add(
                f"The largest terms of {model_name(main.model)}",
                caption,
                WEIGHTS,
                bars,
                endpoint=main.endpoint,
                **values,
            )
        bars = partial(plots.bars, axis_label="Held-out AUROC lost")
        yield from add("What the random forest relies on", "Each variable was shuffled in turn.", IMPORTANCES, bars)
        yield from add("Cautions", "", NOTES, **values)


def published(exhibits: Exhibits, analysis: str) -> list[Exhibit]:
    caption = (
        "The papers' patients are not these, unless this cohort is DLBCL-Morph. "
        "Its protocol scores shuffled outcomes well "
        "above 0.5, so the cross-validated figure is the one to quote."
    )
    return exhibits.add("The papers' figures beside this cohort's", caption, PUBLISHED, analysis=analysis)
