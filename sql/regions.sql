-- The regions that are measured, and whose they are: the one place where an image meets its patient.
-- With no annotations, an array's scan has a region for each core, and any other slide has one, `tissue`.
with laid_out as (
    select distinct cohort, slide_id from stored.scan_cores
)

select
    r.cohort,
    r.slide_id,
    r.region_id,
    coalesce(r.patient_id, s.patient_id) as patient_id,
    null::text as core_id,
    r.label,
    r.x_px,
    r.y_px,
    r.width_px,
    r.height_px,
    r.geometry
from stored.regions as r
anti join laid_out using (cohort, slide_id)
left join stored.slides as s using (cohort, slide_id)
union all
select cohort, slide_id, region_id, patient_id, core_id, label, x_px, y_px, width_px, height_px, geometry from region_cores
union all
select cohort, slide_id, 'tissue', patient_id, null, null, 0, 0, width_px, height_px, null
from stored.slides
anti join stored.regions using (cohort, slide_id)
anti join laid_out using (cohort, slide_id)
where error is null
