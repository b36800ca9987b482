-- Everything that is wrong with a cohort's data, or was decided about it. An `error` means that something was refused.
with strangers as (
    select cohort, slide_id as file, patient_id from stored.slides
    union
    select cohort, null, patient_id from stored.regions
    union
    select cohort, null, patient_id from regions
    where core_id is not null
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
    semi join stored.stains using (cohort, slide_id)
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
select cohort, 'warning', slide_id, null, null, format('its stain, {}, is not scored. If it is IHC, name it under ihc.markers in lake.yaml.', stain)
from stored.slides
anti join stored.ihc_markers using (cohort, stain)
where stain != 'HE'
union all
select
    cohort,
    'warning',
    slide_id,
    null,
    null,
    format(
        'region {} is annotated as patient {}, but the map has {} there (row {}, col {}). It is given to nobody.',
        region_id, annotated_id, coalesce(mapped_id, 'no patient'), row, col
    )
from region_cores
where disagrees
union all
select
    cohort,
    'warning',
    slide_id,
    null,
    null,
    format('these cores are {}, and have no patient: {}. See tma.move in cohort.yaml.', status, string_agg(core_id, ', ' order by core_id))
from scan_cores
semi join (from region_cores where annotated_id is null) using (cohort, slide_id, core_id)
where status in ('off grid', 'not on the map')
group by cohort, slide_id, status
union all
select
    cohort,
    'warning',
    null,
    null,
    null,
    format('patient {} has cores that disagree on {}. See core_pairs.', patient_id, string_agg(feature, ', ' order by feature))
from core_pairs
where is_discordant and (feature like '%percent_positive' or feature = 'area_um2_mean')
group by cohort, patient_id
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
