-- Does it add? Paired differences in discrimination, on the same patients and folds.
-- Each analysis has one primary comparison, fixed beforehand; the rest are corrected for their number by Holm's method.
with paired as (
    select
        m.*,
        f.is_primary and m.versus = 'ipi' as is_primary,
        t.p_value as likelihood_ratio_p
    from stored.model_metrics as m
    inner join stored.model_fits as f using (analysis, model, endpoint, protocol, eval_cohort)
    left join stored.model_metrics as t
        on
            m.fit_id = t.fit_id and m.protocol = t.protocol and m.eval_cohort = t.eval_cohort and m.versus = t.versus
            and t.metric = 'likelihood_ratio'
    where m.versus is not null and m.metric in ('c_index', 'auroc')
),

stepped as (
    select *, p_value * row_number() over (family order by p_value desc nulls last, model, endpoint, versus) as stepped_p
    from paired
    window family as (partition by analysis, protocol, eval_cohort, is_primary)
)

select
    analysis,
    model,
    versus,
    endpoint,
    protocol,
    eval_cohort,
    metric,
    value as difference,  -- This model's metric less the other's.
    ci_low,
    ci_high,
    p_value,
    is_primary,
    case when p_value is not null then least(1, max(stepped_p) over (
        partition by analysis, protocol, eval_cohort, is_primary order by p_value
    )) end as p_adjusted,  -- By Holm, over the analysis's other comparisons. The primary one is not corrected.
    coalesce(value > 0 and p_adjusted < 0.05, false) as is_better,  -- Better, and p_adjusted is under 0.05.
    likelihood_ratio_p,  -- The likelihood-ratio test of adding this model's inputs to the other model's; not corrected.
    n_patients,
    n_events
from stepped
