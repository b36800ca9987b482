-- The regions that are measured, and whose they are: the one place where an image meets its patient.
-- A slide with no annotations has one region, `tissue`.
select
    r.cohort,
    r.slide_id,
    r.region_id,
    coalesce(r.patient_id, s.patient_id) as patient_id,
    r.label,
    r.x_px,
    r.y_px,
    r.width_px,
    r.height_px,
    r.geometry
from stored.regions as r
left join stored.slides as s using (cohort, slide_id)
union all
select cohort, slide_id, 'tissue', patient_id, null, 0, 0, width_px, height_px, null
from stored.slides
anti join stored.regions using (cohort, slide_id)
where error is null
