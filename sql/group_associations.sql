-- How groups differ in other measurements: the predicted survival groups, or patients by their R/R outcome.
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
    p_value,
    fdr
from stored.group_associations
