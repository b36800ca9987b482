-- Mean and sample SD of each feature over a patient's nuclei, for each population. Nuclei cut by an image's edge are
-- left out. With fewer than two nuclei, both are NULL.
with sums as (
    select
        m.cohort,
        r.patient_id,
        p.population,
        m.feature_set,
        m.feature,
        m.unit,
        string_agg(distinct m.weights, ' ' order by m.weights) as weights,
        coalesce(sum(m.n_measured) filter (is_member), 0)::bigint as n,
        fsum(m.total) filter (is_member) as total,
        fsum(m.total_squares) filter (is_member) as total_squares
    from stored.nucleus_moments as m
    inner join regions as r using (cohort, slide_id, region_id)
    cross join lateral (
        values
        ('all', true),
        ('non_stromal', m.cell_type not in ('connective', 'dead', 'other')),
        ('neoplastic', m.cell_type = 'neoplastic'),
        ('large', m.is_large)
    ) as p (population, is_member)
    where r.patient_id is not null
    group by all
)

select
    cohort,
    patient_id,
    population,  -- all; non_stromal (all but connective, dead and other); neoplastic; or large.
    feature_set,
    feature,
    unit,
    n as n_nuclei,  -- The nuclei that were averaged.
    case when n > 1 then total / n end as mean,  -- The mean.
    case when n > 1 then sqrt(greatest(total_squares - total * total / n, 0) / (n - 1)) end as sd,  -- The sample SD.
    weights
from sums
