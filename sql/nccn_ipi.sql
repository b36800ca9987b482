-- The NCCN-IPI (Zhou et al. 2014), one row a patient. As for the IPI, a missing input widens the range.
with components as (
    select
        p.cohort,
        p.patient_id,
        (p.age_years > 40)::int + (p.age_years > 60)::int + (p.age_years > 75)::int as age_points,
        coalesce((p.ldh_ratio > 1)::int + (p.ldh_ratio > 3)::int, case when not p.ldh_elevated then 0 end) as ldh_points,
        p.stage_advanced::int as stage_point,
        p.ecog_2_plus::int as ecog_point,
        p.major_organ_involved::int as organ_point,
        p.age_over_60,
        p.ldh_elevated,
        c.nccn_ipi_recorded
    from patients as p
    inner join stored.clinical as c using (cohort, patient_id)
),

ranged as (
    select
        *,
        coalesce(age_points, 2 * age_over_60::int, 0) + coalesce(ldh_points, ldh_elevated::int, 0)
        + coalesce(stage_point, 0) + coalesce(ecog_point, 0) + coalesce(organ_point, 0) as nccn_ipi_min,
        coalesce(age_points, 1 + 2 * age_over_60::int, 3) + coalesce(ldh_points, 2)
        + coalesce(stage_point, 1) + coalesce(ecog_point, 1) + coalesce(organ_point, 1) as nccn_ipi_max,
        coalesce(nccn_ipi_recorded, nccn_ipi_min) as low,
        coalesce(nccn_ipi_recorded, nccn_ipi_max) as high
    from components
)

select
    cohort,
    patient_id,
    age_points,  -- 1, 2 and 3 for older than 40, 60 and 75.
    ldh_points,  -- 1 and 2 for a ratio over 1 and over 3.
    stage_point,  -- Stage III or IV.
    ecog_point,  -- ECOG 2 or worse.
    organ_point,  -- Disease in marrow, CNS, liver, gastrointestinal tract or lung.
    nccn_ipi_min,  -- The lowest score that the known inputs allow.
    nccn_ipi_max,  -- The highest.
    nccn_ipi_recorded,
    case when low = high then low end as nccn_ipi,  -- Recorded, else computed; never imputed.
    case
        when high <= 1 then 'low'
        when low >= 2 and high <= 3 then 'low-intermediate'
        when low >= 4 and high <= 5 then 'high-intermediate'
        when low >= 6 then 'high'
    end as nccn_ipi_group  -- 0-1, 2-3, 4-5 and 6-8.
from ranged
