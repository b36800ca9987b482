-- Hans (2004), double expressor and double hit, one row a patient. A call is made whenever the known inputs settle it.
-- Non-GCB is not the same as ABC.
select
    p.cohort,
    p.patient_id,
    p.cd10_positive,
    p.bcl6_positive,
    p.mum1_positive,
    p.myc_positive,
    p.bcl2_positive,
    p.myc_rearranged,
    p.bcl2_rearranged,
    p.bcl6_rearranged,
    c.hans_recorded,
    c.double_expressor_recorded,
    c.double_hit_recorded,
    case p.cd10_positive or (p.bcl6_positive and not p.mum1_positive)
        when true then 'GCB'
        when false then 'non-GCB'
    end as hans_computed,  -- From CD10, BCL6 and MUM1, each positive at 30%.
    p.myc_positive and p.bcl2_positive as double_expressor_computed,  -- MYC and BCL2 both stain.
    p.myc_rearranged and p.bcl2_rearranged as double_hit_computed,  -- MYC and BCL2 are rearranged (WHO 2022).
    p.myc_rearranged and (p.bcl2_rearranged or p.bcl6_rearranged) as double_hit_2016  -- MYC, and BCL2 or BCL6.
from patients as p
inner join stored.clinical as c using (cohort, patient_id)
