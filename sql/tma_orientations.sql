-- The ways in which each scan could lie on its map, the best first. If none is chosen, its cores have no patient.
select
    cohort,
    slide_id,
    tma_id,
    rank,
    orientation,
    is_chosen,
    n_conflicts,
    n_agreeing,
    core_ids,
    places
from stored.tma_orientations
