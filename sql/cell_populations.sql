-- The populations that each kind of nucleus belongs to.
with kinds as (
    select distinct cohort, cell_type, is_large from stored.nucleus_moments
    where feature = 'area_um2'
)

select
    k.cohort,
    k.cell_type,
    k.is_large,
    p.population  -- all; non_stromal (all but connective, dead and other); neoplastic; or large.
from kinds as k
cross join lateral (
    values
    ('all', true),
    ('non_stromal', k.cell_type not in ('connective', 'dead', 'other')),
    ('neoplastic', k.cell_type = 'neoplastic'),
    ('large', k.is_large)
) as p (population, is_member)
where p.is_member
