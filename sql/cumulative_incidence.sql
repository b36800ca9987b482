-- Death from lymphoma and from other causes, each with the other as a competing risk (Aalen-Johansen).
select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    risk_group,
    cause,
    time_years,
    incidence
from stored.cumulative_incidence
