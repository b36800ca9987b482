-- Each position of each array's map, once for each scan that is laid on it; and every other core that was found, which
-- has no patient. `slide_id` is NULL for a map with no such scan. Rows and columns are the map's, not the scan's.
with found as (
    select c.* from scan_cores as c semi join stored.slides using (cohort, slide_id)
),

laid as (
    select distinct cohort, tma_id, slide_id from found
    where row is not null
),

unfound as (
    select m.*, l.slide_id
    from stored.tma_cores as m
    left join laid as l using (cohort, tma_id)
    anti join found as f on m.cohort = f.cohort and l.slide_id = f.slide_id and m.row = f.row and m.col = f.col
)

select
    cohort,
    slide_id,
    tma_id,
    row,
    col,
    patient_id,
    core_id,
    x_px,
    y_px,
    radius_px,
    status  -- As in `scan_cores`; or missing (from the scan), blank, or not scanned.
from found
union all
select
    cohort,
    slide_id,
    tma_id,
    row,
    col,
    patient_id,
    null,
    null,
    null,
    null,
    case when kind = 'blank' then 'blank' when slide_id is null then 'not scanned' else 'missing' end
from unfound
