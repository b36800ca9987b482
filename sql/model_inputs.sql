-- The kinds of data that each cohort offers the models. The fingerprint changes whenever a number in them does.
with hashed as (
    select cohort, patient_id, 'clinical' as input, hash(c) as row_hash from clinical_predictors as c
    union all
    select cohort, patient_id, 'ipi', hash(patient_id, ipi) from ipi
    where ipi is not null
    union all
    select cohort, patient_id, 'os', hash(patient_id, os_years, os_event, cause_of_death) from outcomes
    where os_years is not null and os_event is not null
    union all
    select cohort, patient_id, 'pfs', hash(patient_id, pfs_years, pfs_event) from outcomes
    where pfs_years is not null and pfs_event is not null
    union all
    select cohort, patient_id, 'rr', hash(patient_id, relapsed_refractory) from outcomes
    where relapsed_refractory is not null and cohort in (select cohort from outcomes where not relapsed_refractory)
    union all
    select cohort, patient_id, 'no_cr', hash(patient_id, no_cr) from outcomes
    where no_cr is not null
    union all
    select cohort, patient_id, 'where', hash(p, r) from patients as p
    inner join risk_scores as r using (cohort, patient_id)
    union all
    select cohort, patient_id, 'other', hash(o) from stored.clinical_other as o
    union all
    select cohort, patient_id, 'batches', hash(b) from patient_batches as b
    union all
    select cohort, patient_id, 'shared', hash(s) from shared_patients as s
    union all
    select cohort, patient_id, 'set ' || feature_set, hash(patient_id, feature, value::float, unit, measured_by)
    from features
    where value is not null
    union all
    select cohort, patient_id, assay, hash(patient_id, sample_id) from samples
    where is_primary
    union all
    select cohort, patient_id, 'tiles', hash(patient_id, slide_id, tile_id, weights) from tile_embeddings
    where patient_id is not null
)

select
    cohort,
    input,  -- An endpoint, `set X` for a feature set, or another kind of data.
    count(distinct patient_id) as n_patients,
    sum(row_hash)::text as fingerprint  -- Of the rows. For large tables, of which rows belong to whom.
from hashed
group by all
