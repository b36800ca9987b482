-- Every cell of every IHC slide, once, with its DAB in its marker's compartment. Pixel coordinates are level-0.
select
    c.cohort,
    c.slide_id,
    r.patient_id,
    s.stain,
    c.region_id,
    c.tile_id,
    c.nucleus_id,
    c.x_px,
    c.y_px,
    c.area_um2,
    c.truncated,
    c.nucleus_od,
    c.ring_od,
    if(m.compartment = 'ring', c.ring_od, c.nucleus_od) as dab_od,  -- DAB in the marker's compartment.
    (floor(100 * dab_od::double) >= round(100 * m.weak_od))::int
    + (floor(100 * dab_od::double) >= round(100 * m.moderate_od))::int
    + (floor(100 * dab_od::double) >= round(100 * m.strong_od))::int as grade,  -- 0, or 1+ to 3+.
    grade > 0 as is_positive,  -- 1+ or more.
    c.outline,
    c.weights
from stored.ihc_cells as c
inner join regions as r using (cohort, slide_id, region_id)
inner join stored.slides as s using (cohort, slide_id)
inner join stored.ihc_markers as m using (cohort, stain)
