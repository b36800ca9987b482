-- The rows of `model_fits` that later fits have replaced. `fit_id` tells the fits apart.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    status,
    reason,
    is_primary,
    n_patients,
    n_events,
    n_predictors,
    n_resamples,
    n_failed,
    settings,
    package_version
from stored.model_fits_history
