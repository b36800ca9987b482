-- Each feature's lowest and highest core, for patients with several. They are discordant if they differ by 30 points of
-- percent positive; for morphometry, by over 10% and, among ten or more patients, six times the median difference.
with spans as (
    select
        cohort,
        patient_id,
        feature_set,
        feature,
        arg_min(slide_id || ' ' || core_id, value) as low_core,
        arg_max(slide_id || ' ' || core_id, value) as high_core,
        min(value) as low,
        max(value) as high
    from core_features
    group by all
    having count(*) > 1
)

select
    cohort,
    patient_id,
    feature_set,
    feature,
    low_core,  -- The slide and core with the lowest value.
    high_core,  -- The slide and core with the highest.
    low,  -- The lowest value.
    high,  -- The highest value.
    case
        when feature like '%percent_positive' then high - low >= 30
        when feature like '%h_score' then high - low >= 90
        else count(*) over peers >= 10 and high - low > greatest(0.1 * abs(high), 6 * median(high - low) over peers)
    end as is_discordant  -- Look at these cores: one may be another tissue, or another patient's.
from spans
window peers as (partition by cohort, feature_set, feature)
