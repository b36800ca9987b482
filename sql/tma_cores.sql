-- The map of each tissue microarray, once for each of its scans; `slide_id` is NULL for an array with none.
-- Rows and columns are the map's, which need not lie as the scan does. A control or an empty position has no patient.
select
    c.cohort,
    s.slide_id,
    c.tma_id,
    c.row,
    c.col,
    c.patient_id
from stored.tma_cores as c
left join stored.slides as s using (cohort, tma_id)
