-- Mean and sample SD of each feature over a patient's nuclei, for each population. Nuclei cut by an image's edge are
-- left out. With fewer than two nuclei, both are NULL.
with moments as (
    select m.*, r.patient_id
    from stored.nucleus_moments as m
    inner join regions as r using (cohort, slide_id, region_id)
    where r.patient_id is not null
),

sums as (
    select
        m.cohort,
        m.patient_id,
        p.population,
        m.feature_set,
        m.feature,
        sum(m.n_measured)::bigint as n,
        fsum(m.total) as total,
        fsum(m.total_squares) as total_squares
    from moments as m
    inner join cell_populations as p using (cohort, cell_type, is_large)
    group by all
),

measured as (
    select
        cohort,
        patient_id,
        feature_set,
        feature,
        unit,
        min(weights) || if(min(weights) = max(weights), '', ' ' || max(weights)) as weights,
        unnest(['all', 'non_stromal', 'neoplastic', 'large']) as population
    from moments
    group by cohort, patient_id, feature_set, feature, unit
)

select
    cohort,
    patient_id,
    population,  -- all; non_stromal (all but connective, dead and other); neoplastic; or large.
    feature_set,
    feature,
    unit,
    coalesce(n, 0) as n_nuclei,  -- The nuclei that were averaged.
    case when n > 1 then total / n end as mean,  -- The mean.
    case when n > 1 then sqrt(greatest(total_squares - total * total / n, 0) / (n - 1)) end as sd,  -- The sample SD.
    weights
from measured
left join sums using (cohort, patient_id, population, feature_set, feature)
