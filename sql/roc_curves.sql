-- The ROC curve of each yes-or-no model, from each patient's held-out score. Its area can differ a little from `auroc`,
-- which is taken within each fold.
with scored as (
    select
        p.analysis,
        p.model,
        p.endpoint,
        p.protocol,
        p.eval_cohort,
        p.score,
        if(p.endpoint = 'rr', o.relapsed_refractory, o.no_cr) as event
    from predictions as p
    inner join outcomes as o on p.eval_cohort = o.cohort and p.patient_id = o.patient_id
    where p.endpoint in ('rr', 'no_cr') and event is not null
)

select
    analysis,
    model,
    endpoint,
    protocol,
    eval_cohort,
    score as threshold,  -- Patients with this score or more are called positive.
    sum(count(*) filter (event)) over so_far / sum(count(*) filter (event)) over curve
        as sensitivity,  -- Of those with the event, the share called positive.
    sum(count(*) filter (not event)) over so_far / sum(count(*) filter (not event)) over curve
        as false_positive_rate  -- Of those without, the share called positive.
from scored
group by analysis, model, endpoint, protocol, eval_cohort, score
window
    curve as (partition by analysis, model, endpoint, protocol, eval_cohort),
    so_far as (partition by analysis, model, endpoint, protocol, eval_cohort order by score desc)
