-- Each feature in each core that has a patient: the mean over its nuclei in the cohort's population, and its IHC
-- scores. On a slide that is no array, each region counts as a core. A core with under 20 nuclei is left out.
select
    m.cohort,
    r.patient_id,
    m.slide_id,
    coalesce(r.core_id, m.region_id) as core_id,
    m.feature_set,
    m.feature || '_mean' as feature,
    fsum(m.total) / sum(m.n_measured) as value
from stored.nucleus_moments as m
inner join regions as r using (cohort, slide_id, region_id)
semi join (from cell_populations inner join stored.cohorts using (cohort, population)) using (cohort, cell_type, is_large)
where r.patient_id is not null and m.feature not like '%angle_deg'
group by all
having sum(m.n_measured) >= 20
union all
select
    cohort,
    patient_id,
    slide_id,
    core_id,
    'ihc',
    unnest([lower(stain) || '_percent_positive', lower(stain) || '_h_score']),
    unnest([percent_positive, h_score])
from ihc_core_scores
where patient_id is not null and percent_positive is not null
