-- The tiles that hold tissue, and their quality. Pixel coordinates are level-0.
select
    t.cohort,
    t.slide_id,
    r.patient_id,
    t.region_id,
    t.tile_id,
    t.x_px,
    t.y_px,
    t.width_px,
    t.height_px,
    t.tissue_mm2,
    t.focus,
    t.quality,
    t.for_nuclei,
    t.for_embedding
from stored.tiles as t
inner join regions as r using (cohort, slide_id, region_id)
