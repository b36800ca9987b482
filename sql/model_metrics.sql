-- How well each model predicts.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    metric,
    horizon_years,
    versus,
    value,
    ci_low,
    ci_high,
    p_value,
    n_patients,
    n_events
from stored.model_metrics
