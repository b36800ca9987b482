-- The tissue in which nuclei were sought, by region. A slide that has not been segmented has no row.
select
    t.cohort,
    t.slide_id,
    t.region_id,
    r.patient_id,
    round(fsum(t.tissue_mm2), 9) as tissue_mm2  -- Area of tissue in the tiles that were segmented.
from stored.tiles as t
inner join regions as r using (cohort, slide_id, region_id)
semi join stored.nucleus_moments as m on t.cohort = m.cohort and t.slide_id = m.slide_id
where t.for_nuclei
group by all
