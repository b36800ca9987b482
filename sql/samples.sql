-- Each assayed sample and its patient: by the clinical table's sample column, else by the patient's id in the sample's
-- name. Of a patient's several tumour samples, models use the first by name; normal tissue is never used.
with ids as (
    select
        cohort,
        upper(patient_id) as id,
        case when count(*) = 1 then min(patient_id) end as patient_id
    from stored.clinical
    group by cohort, id
),

matched as (
    select
        s.cohort,
        s.assay,
        s.sample_id,
        s.file,
        s.is_normal,
        case
            when s.cohort not in (select cohort from stored.clinical) then s.subject
            else coalesce(listed.patient_id, whole.patient_id, part.patient_id, any_case.patient_id)
        end as patient_id
    from stored.samples as s
    left join stored.clinical_samples as listed on s.cohort = listed.cohort and s.sample_id = listed.sample_id
    left join stored.clinical as whole on s.cohort = whole.cohort and s.sample_id = whole.patient_id
    left join stored.clinical as part on s.cohort = part.cohort and s.subject = part.patient_id
    left join ids as any_case on s.cohort = any_case.cohort and upper(s.subject) = any_case.id
)

select
    cohort,
    assay,
    sample_id,
    patient_id,
    file,
    is_normal,
    patient_id is not null and not is_normal and row_number() over (
        partition by cohort, assay, patient_id order by is_normal, regexp_replace(sample_id, '[._]', '-', 'g'), sample_id
    ) = 1 as is_primary  -- Whether this is the sample that stands for its patient.
from matched
