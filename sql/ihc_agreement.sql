-- How the measured markers and calls agree with the recorded ones: Cohen's kappa for calls, and for percentages the
-- ICC for absolute agreement of single ratings (Shrout and Fleiss's 2,1).
with sums as (
    select
        cohort,
        item,
        count(recorded_call) as n_calls,
        avg((measured_call = recorded_call)::int) as agreeing,
        avg(measured_call::int) filter (recorded_call is not null) as measured_share,
        avg(recorded_call::int) as recorded_share,
        count(measured_percent - recorded_percent) as n,
        var_samp(measured_percent + recorded_percent) / 2 as between_patients,
        var_samp(measured_percent - recorded_percent) / 2 as residual,
        avg(measured_percent - recorded_percent) as bias
    from ihc_pairs
    group by all
)

select
    cohort,
    item,  -- A marker, Hans GCB or double expressor.
    n_calls,  -- Patients with both calls.
    agreeing as share_agreeing,  -- Of those.
    1 - (1 - agreeing) / nullif(measured_share * (1 - recorded_share) + recorded_share * (1 - measured_share), 0)
        as kappa,  -- 1 is perfect, and 0 is chance.
    n as n_percents,  -- Patients with both percentages.
    (between_patients - residual) / nullif(between_patients + residual + bias * bias - 2 * residual / n, 0)
        as icc,  -- 1 is perfect.
    bias as mean_difference  -- Measured less recorded, in points.
from sums
where n_calls > 0
