-- Nuclei of each type and size in each region.
select
    m.cohort,
    m.slide_id,
    m.region_id,
    r.patient_id,
    m.cell_type,
    m.is_large,
    m.n_nuclei,
    m.total / nullif(m.n_measured, 0) as mean_area_um2,  -- Of the whole nuclei.
    m.weights
from stored.nucleus_moments as m
inner join regions as r using (cohort, slide_id, region_id)
where m.feature = 'area_um2'
