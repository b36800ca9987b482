-- Each measured marker and call beside the recorded one, one row a patient and item.
with markers as (
    select
        cohort,
        patient_id,
        unnest(['CD10', 'BCL6', 'MUM1', 'MYC', 'BCL2', 'Hans GCB', 'double expressor']) as item,
        unnest([p.cd10_percent, p.bcl6_percent, p.mum1_percent, p.myc_percent, p.bcl2_percent]) as recorded_percent,
        unnest([
            c.cd10_measured, c.bcl6_measured, c.mum1_measured, c.myc_measured, c.bcl2_measured,
            c.hans_measured = 'GCB', c.double_expressor_measured
        ]) as measured_call,
        unnest([
            p.cd10_positive, p.bcl6_positive, p.mum1_positive, p.myc_positive, p.bcl2_positive,
            c.hans_recorded = 'GCB', c.double_expressor_recorded
        ]) as recorded_call
    from ihc_calls as c
    inner join patients as p using (cohort, patient_id)
)

select
    m.cohort,
    m.patient_id,
    m.item,  -- A marker, Hans GCB or double expressor.
    s.percent_for_calls as measured_percent,  -- From the slides.
    m.recorded_percent,  -- From the clinical table.
    m.measured_call,  -- From the slides.
    m.recorded_call  -- From the clinical table.
from markers as m
left join ihc_scores as s on m.cohort = s.cohort and m.patient_id = s.patient_id and m.item = s.stain
where m.measured_call is not null
