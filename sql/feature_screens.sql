-- Each feature alone against the outcome.
select
    analysis,
    model,
    endpoint,
    fit_id,
    term,
    hazard_ratio,
    ci_low,
    ci_high,
    p_value,
    fdr,
    n_patients,
    n_events
from stored.feature_screens
