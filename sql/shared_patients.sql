-- Patients who seem to be in two cohorts, once from each side. They are left out of external validation.
-- Either the ids match and nothing known contradicts it, or, between cohorts with no such ids, sex, age and follow-up
-- match exactly. Both also happen by chance (two laboratories number from 1), so each counts only where it is the rule between the two cohorts.
with people as (
    select
        cohort,
        patient_id,
        regexp_replace(upper(patient_id), '[^\pL\pN]', '', 'g') as id,
        sex,
        age_years,
        os_years,
        os_event,
        count(*) over (partition by cohort) as cohort_size
    from stored.clinical
),

same_id as (
    select
        a.cohort,
        a.patient_id,
        b.cohort as other_cohort,
        b.patient_id as other_patient_id,
        coalesce(a.sex = b.sex, true) and coalesce(abs(a.age_years - b.age_years) <= 1, true) as is_alike,
        -- Follow-up grows between two exports, but nobody outlives their death.
        coalesce(not (a.os_event and b.os_years > a.os_years + 0.1), true)
        and coalesce(not (b.os_event and a.os_years > b.os_years + 0.1), true) as is_compatible,
        coalesce(a.os_event or b.os_event, false) as has_died,
        coalesce(a.os_event = b.os_event and abs(a.os_years - b.os_years) < 0.002, false) as is_identical,
        a.sex = b.sex and abs(a.age_years - b.age_years) <= 1 as is_confirmed
    from people as a
    inner join people as b on a.id = b.id and a.cohort != b.cohort
),

by_id as (
    select cohort, patient_id, other_cohort, other_patient_id
    from same_id
    window pair as (partition by cohort, other_cohort)
    qualify is_alike and (
        (is_identical and coalesce(is_confirmed, true))
        or coalesce(
            avg(is_confirmed::int) over pair > 0.8,
            avg((is_alike and is_compatible)::int) filter (has_died) over pair > 0.8,
            true
        )
    )
),

by_record as (
    select
        a.cohort,
        a.patient_id,
        b.cohort as other_cohort,
        b.patient_id as other_patient_id
    from people as a
    inner join people as b
        on
            a.cohort != b.cohort and a.sex = b.sex and floor(a.age_years) = floor(b.age_years)
            and a.os_event = b.os_event and round(a.os_years, 2) = round(b.os_years, 2)
    where (a.cohort, b.cohort) not in (select cohort, other_cohort from by_id)
    qualify count(*) over (partition by a.cohort, b.cohort) >= greatest(5, a.cohort_size * b.cohort_size / 5000)
)

select
    cohort,
    patient_id,
    other_cohort,  -- The other cohort.
    other_patient_id  -- The patient's id there.
from by_id
union
select cohort, patient_id, other_cohort, other_patient_id from by_record
