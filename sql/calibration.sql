-- Predicted against observed risk, by quantile of the prediction.
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    horizon_years,
    bin,
    predicted,
    observed,
    ci_low,
    ci_high,
    n_patients
from stored.calibration
