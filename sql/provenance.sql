-- What each result was made from: one row for each input file and set of weights. Join any result view on `fit_id`.
-- An external result lists the cohort that was scored; its model's training data is under the same analysis, model and
-- endpoint with the protocol cross_validated.
with every_fit as (
    select *, true as is_current from stored.provenance
    union all
    select *, false from stored.provenance_history
)

select
    analysis,
    model,
    endpoint,
    fit_id,
    protocol,
    eval_cohort,
    is_current,  -- False for a fit that a later one has replaced.
    cohort,
    kind,
    name,
    sha256,
    settings,
    seed,
    package_version
from every_fit
