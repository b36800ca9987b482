-- One row a cohort: the figures in which a flipped event or a wrong time unit shows at once.
with at_risk as (
    select
        cohort,
        os_years,
        count(*) filter (os_event) as deaths,
        count(*) filter (not os_event) as censored,
        sum(count(*)) over (partition by cohort order by os_years desc) as n
    from stored.clinical
    where os_years is not null and os_event is not null
    group by cohort, os_years
),

kaplan_meier as (
    select
        cohort,
        os_years,
        product(1 - deaths / n) over so_far as surviving,
        product(1 - censored / n) over so_far as followed
    from at_risk
    window so_far as (partition by cohort order by os_years)
),

estimates as (
    select
        cohort,
        min(os_years) filter (followed <= 0.5) as median_follow_up_years,
        case
            when max(os_years) >= 2 or min(surviving) = 0 then coalesce(min(surviving) filter (os_years <= 2), 1)
        end as survival_2y
    from kaplan_meier
    group by cohort
),

counts as (
    select
        cohort,
        count(*) as n_patients,
        count(*) filter (os_years is not null and os_event is not null) as n_with_os,
        case when count(os_event) > 0 then count(*) filter (os_event) end as n_deaths
    from stored.clinical
    group by cohort
)

select
    k.cohort,
    k.synthetic,
    coalesce(c.n_patients, 0) as n_patients,  -- Patients in the clinical table.
    coalesce(c.n_with_os, 0) as n_with_os,  -- Those with both a survival time and a vital status.
    c.n_deaths,  -- Those who died, whether or not the time is known.
    e.median_follow_up_years,  -- By reverse Kaplan-Meier.
    e.survival_2y  -- Overall survival at two years, by Kaplan-Meier.
from stored.cohorts as k
left join counts as c using (cohort)
left join estimates as e using (cohort)
