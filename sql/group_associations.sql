-- How the predicted survival groups differ in other markers.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    term,
    risk_group,
    mean,
    n_patients,
    p_value
from stored.group_associations
