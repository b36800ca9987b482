-- Net benefit of treating the patients whose predicted risk passes a threshold.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    horizon_years,
    threshold,
    net_benefit,
    ci_low,
    ci_high,
    net_benefit_treat_all
from stored.decision_curves
