-- The rows of `model_metrics` that later fits have replaced. `fit_id` tells the fits apart.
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
from stored.model_metrics_history
