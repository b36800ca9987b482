-- The batches that each patient came in, for the batch check. A patient in several is counted in the first by name.
with batches as (
    select cohort, patient_id, 'tma' as batch_kind, tma_id as batch from stored.tma_cores
    union all
    select cohort, patient_id, 'slide', slide_id
    from regions
    where cohort not in (select cohort from stored.tma_cores) and (cohort, slide_id) in (
        select cohort, slide_id from stored.slides where stain = 'HE'
    )
    qualify count(distinct patient_id) over (partition by cohort, slide_id) > 1
    union all
    select cohort, patient_id, 'centre', centre from stored.clinical
    union all
    select cohort, patient_id, 'cohort', '' from stored.clinical
)

select
    cohort,
    patient_id,
    batch_kind,
    min(cohort || ' ' || batch) as batch  -- The batch.
from batches
where patient_id is not null and batch is not null
group by all
