-- Everything that is wrong with a cohort's data, or was decided about it. An `error` means that something was refused.
with strangers as (
    select cohort, slide_id as file, patient_id from stored.slides
    union
    select cohort, null, patient_id from stored.regions
    union
    select cohort, null, patient_id from stored.supplied_features
),

too_few_nuclei as (
    select m.cohort, m.patient_id, m.population, m.n_nuclei
    from patient_morphometry as m
    inner join stored.cohorts as k using (cohort, population)
    where m.feature = 'area_um2' and m.n_nuclei < 2
    union all
    select distinct t.cohort, t.patient_id, 'any', 0
    from tiles as t
    anti join cell_counts as c using (cohort, patient_id)
    where t.patient_id is not null
)

select cohort, severity, file, row, "column", message from stored.data_issues
union all
select cohort, severity, file, row, "column", message from clinical_issues
union all
select cohort, 'error', slide_id, null, null, error from slides
where error is not null
union all
select cohort, 'warning', slide_id, null, null, 'no tissue was found on this slide.' from slides
where status = 'no_tissue'
union all
select cohort, 'warning', file, null, sample_id, format('the sample {} matches no patient, and enters no model.', sample_id)
from samples
where patient_id is null
union all
select
    cohort,
    'info',
    file,
    null,
    sample_id,
    format('the sample {} is normal tissue, or not the first of patient {}, and enters no model.', sample_id, patient_id)
from samples
where patient_id is not null and not is_primary
union all
select cohort, 'warning', file, null, null, format('patient {} has no clinical row, and enters no model.', patient_id)
from strangers
anti join stored.clinical using (cohort, patient_id)
where patient_id is not null and cohort in (select cohort from stored.clinical)
union all
select
    cohort,
    'warning',
    null,
    null,
    null,
    format('patient {} has {} whole nuclei in the population ({}), so their features are NULL.', patient_id, n_nuclei, population)
from too_few_nuclei
union all
select cohort, 'warning', null, null, null, format('patient {}: {}.', patient_id, concerns) from expression_quality
where concerns is not null
