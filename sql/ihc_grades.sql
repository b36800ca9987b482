-- Cells of each grade and size in each core. The thresholds are applied here, so changing one measures nothing again.
select
    c.cohort,
    c.slide_id,
    coalesce(r.core_id, c.region_id) as core_id,  -- The core; on a slide that is no array, the region.
    r.patient_id,
    s.stain,
    c.is_large,
    (c.od_hundredths >= round(100 * m.weak_od))::int + (c.od_hundredths >= round(100 * m.moderate_od))::int
    + (c.od_hundredths >= round(100 * m.strong_od))::int as grade,  -- 0, or 1+ to 3+.
    sum(c.n_cells)::bigint as n_cells,
    m.min_cells,
    format('{} from {}, {} and {} OD by {}', m.compartment, m.weak_od, m.moderate_od, m.strong_od, c.weights)
        as measured_by  -- The compartment, the thresholds and the weights.
from stored.ihc_counts as c
inner join regions as r using (cohort, slide_id, region_id)
inner join stored.slides as s using (cohort, slide_id)
inner join stored.ihc_markers as m using (cohort, stain, compartment)
group by all
