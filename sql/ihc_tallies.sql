-- The scores of each core and of each patient, worked out once for `ihc_core_scores` and `ihc_scores`.
with sums as (
    select
        cohort,
        patient_id,
        stain,
        slide_id,
        core_id,
        min(min_cells) as min_cells,
        min(measured_by) as measured_by,
        count(distinct (slide_id, core_id)) as n_cores,
        sum(n_cells) as n,
        coalesce(sum(n_cells) filter (is_large), 0) as n_large,
        sum(n_cells * sign(grade)) as positive,
        sum(n_cells * grade) as grades,
        sum(n_cells * sign(grade)) filter (is_large) as large_positive,
        sum(n_cells * grade) filter (is_large) as large_grades
    from ihc_grades
    group by grouping sets ((cohort, patient_id, stain, slide_id, core_id), (cohort, patient_id, stain))
)

select
    cohort,
    patient_id,
    stain,
    slide_id,
    core_id,  -- The core; NULL in a patient's row.
    n_cores,  -- The cores that have cells.
    n::bigint as n_cells,
    if(n >= min_cells, 100 * positive / n, null) as percent_positive,  -- Of all cells.
    if(n >= min_cells, 100 * grades / n, null) as h_score,  -- From 0 to 300.
    n_large::bigint as n_large_cells,  -- Cells whose nucleus is at least twice a small lymphocyte's area.
    if(n_large >= min_cells, 100 * large_positive / n_large, null) as percent_positive_large,  -- Of the large cells.
    if(n_large >= min_cells, 100 * large_grades / n_large, null) as h_score_large,  -- Of the large cells.
    measured_by  -- The compartment, the thresholds and the weights.
from sums
