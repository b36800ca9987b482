-- Each marker in each core. With too few cells a score is NULL.
select
    cohort,
    slide_id,
    core_id,
    patient_id,
    stain,
    n_cells,
    percent_positive,  -- Of all cells.
    h_score,  -- From 0 to 300.
    n_large_cells,  -- Cells whose nucleus is at least twice a small lymphocyte's area.
    percent_positive_large,  -- Of the large cells.
    h_score_large  -- Of the large cells.
from ihc_tallies
where core_id is not null
