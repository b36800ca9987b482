-- Who entered each model, and why the others did not.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    patient_id,
    excluded_because
from stored.analysis_patients
