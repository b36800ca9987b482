-- How much each tile counted, in a model that was not trained on its patient. Join `nuclei` on cohort, slide and tile.
select
    a.analysis,
    a.model,
    a.endpoint,
    a.protocol,
    a.cohort,
    a.patient_id,
    a.slide_id,
    a.tile_id,
    t.x_px,
    t.y_px,
    t.width_px,
    t.height_px,
    a.attention,
    if(
        count(*) over bag = 1, 0.5, percent_rank() over (bag order by a.attention)
    ) as attention_rank  -- From 0 for the patient's least attended tile to 1 for the most; 0.5 for an only tile.
from stored.tile_attention as a
inner join stored.tiles as t using (cohort, slide_id, tile_id)
window bag as (partition by a.fit_id, a.protocol, a.cohort, a.patient_id)
