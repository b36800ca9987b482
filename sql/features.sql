-- Every per-patient number, measured or supplied. Where a cohort supplies a set that is also measured, the measured one
-- is called X_measured. Measured sets describe the population set in lake.yaml.
with morphometry as (
    select m.*
    from patient_morphometry as m
    inner join stored.cohorts as k using (cohort, population)
),

shares as (
    select
        cohort,
        patient_id,
        min(weights) as weights,
        sum(n_nuclei) as n,
        coalesce(sum(n_nuclei) filter (cell_type = 'neoplastic'), 0) as neoplastic,
        coalesce(sum(n_nuclei) filter (cell_type = 'connective'), 0) as connective,
        coalesce(sum(n_nuclei) filter (cell_type = 'dead'), 0) as dead,
        coalesce(sum(n_nuclei) filter (cell_type in ('inflammatory', 'lymphocyte') and not is_large), 0) as lymphocytes,
        coalesce(sum(n_nuclei) filter (is_large), 0) as large
    from cell_counts
    where patient_id is not null
    group by all
),

measured as (
    select
        cohort,
        patient_id,
        feature_set,
        unnest([feature || '_mean', feature || '_std']) as feature,
        unnest([mean, sd]) as value,
        unit,
        population || ' by ' || weights as measured_by
    from morphometry
    union all
    select
        cohort,
        patient_id,
        'cell_ratios',
        unnest([
            'neoplastic_share', 'lymphocyte_share', 'connective_share', 'dead_share', 'large_share',
            'log_large_to_lymphocyte'
        ]),
        unnest([
            neoplastic / n, lymphocytes / n, connective / n, dead / n, large / n, ln((large + 0.5) / (lymphocytes + 0.5))
        ]),
        null,
        weights
    from shares
    union all
    select cohort, patient_id, 'cell_densities', d.cell_type || '_per_mm2', d.density_per_mm2, '1/mm²', s.weights
    from cell_densities as d
    inner join shares as s using (cohort, patient_id)
    union all
    select
        cohort,
        patient_id,
        'ihc',
        unnest([lower(stain) || '_percent_positive', lower(stain) || '_h_score', lower(stain) || '_percent_positive_large']),
        unnest([percent_positive, h_score, percent_positive_large]),
        unnest(['%', null, '%']),
        measured_by
    from ihc_scores
),

supplied_sets as (
    select distinct cohort, feature_set from stored.supplied_features
)

select
    m.cohort,
    m.patient_id,
    m.feature_set || if(s.feature_set is null, '', '_measured') as feature_set,
    m.feature,
    m.value,
    m.unit,
    m.measured_by  -- The population and the weights that measured it; NULL for a supplied feature.
from measured as m
left join supplied_sets as s using (cohort, feature_set)
union all
select cohort, patient_id, feature_set, feature, value, unit, null from stored.supplied_features
