-- The rows of `predictions` that later fits have replaced. `fit_id` tells the fits apart.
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
from stored.predictions_history
