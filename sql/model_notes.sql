-- What the guards found, and what a model decided for itself.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    guard,
    message
from stored.model_notes
