-- One row a patient. Events are BOOLEAN, and unknown is NULL.
-- R/R is refractory (no remission, or failure within a month) or relapsed. Without either, a patient is non-R/R only
-- after enough follow-up. Death without progression is not relapse.
with known as (
    select
        c.*,
        k.rr_follow_up_years,
        coalesce(
            c.progressed,
            case
                when not c.pfs_event then false
                when c.pfs_event and (not c.os_event or c.pfs_years < c.os_years) then true
            end
        ) as has_progressed
    from stored.clinical as c
    left join stored.cohorts as k using (cohort)
),

labelled as (
    select
        *,
        case
            when rr_recorded is not null then rr_recorded
            when response in ('SD', 'PD', 'NR') then 'refractory'
            when has_progressed and pfs_years < 1 / 12 then 'refractory'
            when has_progressed and response in ('CR', 'PR') then 'relapsed'
            when has_progressed then 'R/R'
            when not has_progressed and coalesce(pfs_years, os_years) >= rr_follow_up_years then 'non-R/R'
        end as status
    from known
)

select
    cohort,
    patient_id,
    os_years,
    os_event,
    pfs_years,
    pfs_event,
    cause_of_death,
    response,
    response != 'CR' as no_cr,  -- No complete response to first-line treatment.
    has_progressed as progressed,
    status != 'non-R/R' as relapsed_refractory,  -- Relapsed or refractory.
    coalesce(status, 'unknown') as rr_status,  -- refractory, relapsed, R/R (one or the other), non-R/R or unknown.
    case
        when status is not null then null
        when os_event and (pfs_event or not has_progressed) then 'died without known progression'
        when has_progressed is null then 'progression is not recorded'
        else 'follow-up is too short'
    end as rr_unknown_because  -- Why the R/R status is unknown.
from labelled
