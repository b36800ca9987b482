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
        population || ' by ' || weights as measured_by,
        population = 'large' as rests_on_size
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
        weights,
        unnest([false, true, false, false, true, true])
    from shares
    union all
    select cohort, patient_id, 'cell_densities', d.cell_type || '_per_mm2', d.density_per_mm2, '1/mm²', s.weights, false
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
        measured_by,
        unnest([false, false, true])
    from ihc_scores
),

choices as (
    select
        cohort,
        if((settings ->> '$.nuclei.paper')::boolean, 'in the paper''s patches', null) as patches,
        'large from ' || 2 * (settings ->> '$.nuclei.small_lymphocyte_um2')::double || ' µm²' as large
    from stored.cohorts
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
    concat_ws(', ', m.measured_by, if(m.feature_set = 'ihc', null, c.patches), if(m.rests_on_size, c.large, null))
        as measured_by  -- The population, weights and settings that measured it; NULL for a supplied feature.
from measured as m
left join choices as c using (cohort)
left join supplied_sets as s using (cohort, feature_set)
union all
select cohort, patient_id, feature_set, feature, value, unit, null from stored.supplied_features
