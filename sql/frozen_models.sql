-- The models that can score new patients: each fitted to all of its training patients, here or in another lake.
select
    analysis || if(
        imported and analysis in (select analysis from stored.frozen_models where not imported), ' (imported)', ''
    ) as analysis,
    model,
    endpoint,
    fit_id,
    blocks,
    compared_with,
    is_primary,
    synthetic,
    imported,
    n_patients,
    n_events,
    package_version
from stored.frozen_models
