-- Each tile's features, by default from ResNet18's first three stages.
select
    e.cohort,
    e.slide_id,
    r.patient_id,
    e.region_id,
    e.tile_id,
    e.embedding,
    e.weights
from stored.tile_embeddings as e
inner join regions as r using (cohort, slide_id, region_id)
