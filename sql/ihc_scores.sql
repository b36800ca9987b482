-- Each marker in each patient, over the cells of all their cores. With too few cells a score is NULL.
select
    cohort,
    patient_id,
    stain,
    n_cores,  -- The cores that have cells.
    n_cells,
    percent_positive,  -- Of all cells.
    h_score,  -- From 0 to 300.
    n_large_cells,  -- Cells whose nucleus is at least twice a small lymphocyte's area.
    percent_positive_large,  -- Of the large cells.
    h_score_large,  -- Of the large cells.
    coalesce(percent_positive_large, percent_positive)
        as percent_for_calls,  -- Of the large cells, since cut-offs are shares of tumour cells; if too few, of all.
    measured_by  -- The compartment, the thresholds and the weights.
from ihc_tallies
where core_id is null and patient_id is not null
