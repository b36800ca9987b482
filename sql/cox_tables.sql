-- Unpenalised Cox tables, for inference.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    cox_table,
    term,
    hazard_ratio,
    ci_low,
    ci_high,
    p_value,
    proportional_hazards_p,
    n_patients,
    n_events
from stored.cox_tables
