-- The clinical scores, one row a patient: as recorded, else computed, and never imputed.
-- Their components are in `ipi`, `nccn_ipi` and `subtypes`.
select
    i.cohort,
    i.patient_id,
    i.ipi,  -- The IPI, 0 to 5.
    i.ipi_computed,  -- From the five inputs, if all are known.
    i.ipi_min,  -- The computed IPI, were every missing input normal.
    i.ipi_max,  -- The computed IPI, were every missing input abnormal.
    i.ipi_group,  -- low, low-intermediate, high-intermediate or high.
    i.r_ipi_group,  -- very good, good or poor.
    n.nccn_ipi,  -- The NCCN-IPI, 0 to 8.
    n.nccn_ipi_group,  -- low, low-intermediate, high-intermediate or high.
    coalesce(s.hans_recorded, s.hans_computed) as hans,  -- GCB or non-GCB.
    coalesce(s.double_expressor_recorded, s.double_expressor_computed) as double_expressor,  -- MYC and BCL2 both stain.
    coalesce(s.double_hit_computed, s.double_hit_recorded) as double_hit,  -- WHO 2022; as recorded only without FISH.
    s.double_hit_2016  -- MYC rearranged, and BCL2 or BCL6.
from ipi as i
inner join nccn_ipi as n using (cohort, patient_id)
inner join subtypes as s using (cohort, patient_id)
