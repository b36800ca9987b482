-- The International Prognostic Index (Shipp et al. 1993) and its revision (Sehn et al. 2007), one row a patient.
-- A missing input is never counted as normal: it widens the range, and a group is given only if the range fits one.
with components as (
    select
        p.cohort,
        p.patient_id,
        p.age_over_60::int as age_point,
        p.ldh_elevated::int as ldh_point,
        p.stage_advanced::int as stage_point,
        p.ecog_2_plus::int as ecog_point,
        p.extranodal_2_plus::int as extranodal_point,
        c.ipi_recorded
    from patients as p
    inner join stored.clinical as c using (cohort, patient_id)
),

ranged as (
    select
        *,
        coalesce(age_point, 0) + coalesce(ldh_point, 0) + coalesce(stage_point, 0)
        + coalesce(ecog_point, 0) + coalesce(extranodal_point, 0) as ipi_min,
        coalesce(age_point, 1) + coalesce(ldh_point, 1) + coalesce(stage_point, 1)
        + coalesce(ecog_point, 1) + coalesce(extranodal_point, 1) as ipi_max,
        coalesce(ipi_recorded, ipi_min) as low,
        coalesce(ipi_recorded, ipi_max) as high
    from components
)

select
    cohort,
    patient_id,
    age_point,  -- Older than 60.
    ldh_point,  -- LDH above normal.
    stage_point,  -- Stage III or IV.
    ecog_point,  -- ECOG 2 or worse.
    extranodal_point,  -- Two or more extranodal sites.
    ipi_min,  -- The computed IPI, were every missing input normal.
    ipi_max,  -- The computed IPI, were every missing input abnormal.
    ipi_recorded,
    case when ipi_min = ipi_max then ipi_min end as ipi_computed,  -- From the five inputs, if all are known.
    case when low = high then low end as ipi,  -- Recorded, else computed; never imputed.
    case
        when high <= 1 then 'low'
        when low = 2 and high = 2 then 'low-intermediate'
        when low = 3 and high = 3 then 'high-intermediate'
        when low >= 4 then 'high'
    end as ipi_group,  -- 0-1, 2, 3 and 4-5.
    case
        when high = 0 then 'very good'
        when low >= 1 and high <= 2 then 'good'
        when low >= 3 then 'poor'
    end as r_ipi_group  -- 0, 1-2 and 3-5.
from ranged
