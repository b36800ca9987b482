-- Each measured region of an array's scan, with the patient that its annotation names and the one that the map does.
-- Where they disagree neither is trusted, and the region has no patient.
select
    r.cohort,
    r.slide_id,
    r.region_id,
    r.core_id,
    c.row,
    c.col,
    d.patient_id as annotated_id,  -- The patient that the annotation names.
    c.patient_id as mapped_id,  -- The patient that the map has at this core.
    d.patient_id is not null and c.status not in ('excluded', 'off grid', 'unsettled')
    and d.patient_id is distinct from c.patient_id as disagrees,  -- The map has another patient here, or none.
    if(disagrees or c.status = 'excluded', null, coalesce(d.patient_id, c.patient_id)) as patient_id,
    d.label,
    r.x_px,
    r.y_px,
    r.width_px,
    r.height_px,
    r.geometry
from stored.core_regions as r
inner join scan_cores as c using (cohort, slide_id, core_id)
left join stored.regions as d on r.cohort = d.cohort and r.slide_id = d.slide_id and r.drawn_id = d.region_id
