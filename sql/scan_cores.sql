-- The cores found on each scan of a tissue microarray, with the map's patient at their place. A core has a patient only
-- if its scan's orientation is settled, and it lies on the grid or was moved by hand.
select
    c.cohort,
    c.slide_id,
    c.tma_id,
    c.core_id,
    c.x_px,
    c.y_px,
    c.radius_px,
    c.cover,
    c.row,
    c.col,
    if(c.placement = 'excluded', null, m.patient_id) as patient_id,
    case
        when c.placement not in ('grid', 'moved') then c.placement
        when m.kind = 'patient' then if(c.placement = 'moved', 'moved', 'ok')
        when m.kind in ('control', 'forgotten') then m.kind
        else 'not on the map'
    end as status  -- ok, moved, control, excluded, forgotten, not on the map, off grid, or unsettled (its scan is).
from stored.scan_cores as c
left join stored.tma_cores as m using (cohort, tma_id, row, col)
