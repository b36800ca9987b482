-- Nuclei of each type per mm² of a patient's tissue. A type that the network knows and the patient lacks is 0.
with tissue as (
    select cohort, patient_id, round(fsum(tissue_mm2), 9) as tissue_mm2
    from measured_tissue
    where patient_id is not null
    group by all
),

counts as (
    select cohort, patient_id, cell_type, sum(n_nuclei)::bigint as n_nuclei
    from cell_counts
    group by all
),

types as (
    select cohort, cell_type from counts
    union
    select cohort, unnest(['neoplastic', 'inflammatory', 'connective', 'dead', 'epithelial']) from counts
    where cell_type in ('neoplastic', 'inflammatory')
)

select
    t.cohort,
    t.patient_id,
    k.cell_type,
    coalesce(c.n_nuclei, 0) as n_nuclei,
    t.tissue_mm2,  -- Area of tissue in the tiles that were segmented.
    coalesce(c.n_nuclei, 0) / nullif(t.tissue_mm2, 0) as density_per_mm2  -- Nuclei per mm² of tissue.
from tissue as t
inner join types as k using (cohort)
left join counts as c using (cohort, patient_id, cell_type)
