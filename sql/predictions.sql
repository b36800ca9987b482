-- Each patient's score from models that were not trained on them, averaged over repeats.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    patient_id,
    score,
    label,
    probability
from stored.predictions
