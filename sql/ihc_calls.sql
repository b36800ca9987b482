-- Hans (2004) and double expressor from the measured scores, beside the recorded calls, which they never replace.
-- A call is made whenever the known scores settle it.
with scores as (
    select
        cohort,
        patient_id,
        max(percent_for_calls) filter (stain = 'CD10') >= 30 as cd10,
        max(percent_for_calls) filter (stain = 'BCL6') >= 30 as bcl6,
        max(percent_for_calls) filter (stain = 'MUM1') >= 30 as mum1,
        max(percent_for_calls) filter (stain = 'MYC') >= any_value(k.myc_cutoff_percent) as myc,
        max(percent_for_calls) filter (stain = 'BCL2') >= any_value(k.bcl2_cutoff_percent) as bcl2
    from ihc_scores
    inner join stored.cohorts as k using (cohort)
    group by cohort, patient_id
)

select
    s.cohort,
    s.patient_id,
    s.cd10 as cd10_measured,  -- Positive from 30%.
    s.bcl6 as bcl6_measured,  -- Positive from 30%.
    s.mum1 as mum1_measured,  -- Positive from 30%.
    s.myc as myc_measured,  -- Positive from the cut-off in lake.yaml.
    s.bcl2 as bcl2_measured,  -- Positive from the cut-off in lake.yaml.
    case s.cd10 or (s.bcl6 and not s.mum1)
        when true then 'GCB'
        when false then 'non-GCB'
    end as hans_measured,  -- GCB or non-GCB.
    r.hans as hans_recorded,  -- As the clinical table gives it, or its markers do.
    s.myc and s.bcl2 as double_expressor_measured,  -- MYC and BCL2 both stain.
    r.double_expressor as double_expressor_recorded  -- As the clinical table gives it, or its markers do.
from scores as s
left join risk_scores as r using (cohort, patient_id)
