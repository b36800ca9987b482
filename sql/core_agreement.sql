-- How each feature agrees between a patient's cores: the one-way ICC of single cores (Shrout and Fleiss's 1,1), over
-- the patients who have several. Near 0, one core says little about its patient.
with patients_cores as (
    select cohort, feature_set, feature, count(*) as k, avg(value) as mean, var_samp(value) as variance
    from core_features
    group by cohort, patient_id, feature_set, feature
    having count(*) > 1
),

squares as (
    select
        cohort,
        feature_set,
        feature,
        count(*) as n,
        sum(k) as n_cores,
        (sum(k * mean * mean) - sum(k * mean) ** 2 / sum(k)) / nullif(count(*) - 1, 0) as between_patients,
        sum((k - 1) * variance) / sum(k - 1) as within_patients,
        (sum(k) - sum(k * k) / sum(k)) / nullif(count(*) - 1, 0) as usual_k
    from patients_cores
    group by all
)

select
    cohort,
    feature_set,
    feature,
    n as n_patients,  -- Patients with several cores.
    n_cores::bigint as n_cores,  -- Their cores.
    (between_patients - within_patients) / nullif(between_patients + (usual_k - 1) * within_patients, 0)
        as icc,  -- 1 is perfect.
    sqrt(within_patients) as within_sd  -- The SD between one patient's cores.
from squares
