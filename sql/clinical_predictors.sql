-- All that the clinical models may use, as numbers, one row a patient. Only what was known when treatment began is here.
select
    p.cohort,
    p.patient_id,
    p.age_years,
    p.ecog,
    p.stage,
    p.extranodal_sites,
    p.ldh_elevated::int as ldh_elevated,
    p.age_over_60::int as age_over_60,
    p.ecog_2_plus::int as ecog_2_plus,
    p.stage_advanced::int as stage_advanced,
    p.extranodal_2_plus::int as extranodal_2_plus,
    r.ipi,  -- The IPI, 0 to 5.
    c.ipi_group_recorded,
    c.r_ipi_group_recorded,
    (r.hans = 'GCB')::int as hans_gcb,  -- GCB by Hans.
    p.myc_percent,
    p.bcl2_percent,
    p.bcl6_percent,
    p.myc_positive::int as myc_positive,
    p.bcl2_positive::int as bcl2_positive,
    p.bcl6_positive::int as bcl6_positive,
    p.cd10_positive::int as cd10_positive,
    p.mum1_positive::int as mum1_positive,
    p.myc_rearranged::int as myc_rearranged,
    p.bcl2_rearranged::int as bcl2_rearranged,
    p.bcl6_rearranged::int as bcl6_rearranged,
    (p.sex = 'male')::int as male,  -- Male.
    p.b_symptoms::int as b_symptoms,
    p.ldh_ratio,
    p.marrow_involved::int as marrow_involved,
    p.cns_involved::int as cns_involved,
    (p.cell_of_origin = 'ABC')::int as abc,  -- ABC by gene expression.
    r.double_expressor::int as double_expressor,  -- MYC and BCL2 both stain.
    r.double_hit::int as double_hit,  -- MYC and BCL2 are rearranged.
    p.haemoglobin_g_l,
    p.albumin_g_l,
    p.beta2_microglobulin_mg_l,
    p.erythrocytes_1e12_l,
    p.leukocytes_1e9_l,
    p.lymphocytes_1e9_l,
    p.neutrophils_1e9_l,
    p.monocytes_1e9_l,
    p.platelets_1e9_l,
    p.rituximab::int as rituximab,
    (p.regimen_class = 'CHOP-like')::int as regimen_chop,  -- First-line treatment was CHOP-like.
    (p.regimen_class = 'EPOCH-like')::int as regimen_epoch,  -- EPOCH-like.
    (p.regimen_class = 'CVAD-like')::int as regimen_cvad,  -- CVAD-like.
    (p.regimen_class = 'MTX-based')::int as regimen_mtx  -- Based on methotrexate.
from patients as p
inner join risk_scores as r using (cohort, patient_id)
inner join stored.clinical as c using (cohort, patient_id)
