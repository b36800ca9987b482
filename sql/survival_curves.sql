-- Kaplan-Meier curves of each model's groups.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    "grouping",
    risk_group,
    time_years,
    survival,
    ci_low,
    ci_high,
    n_at_risk,
    logrank_p
from stored.survival_curves
