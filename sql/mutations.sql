-- One row a variant, silent ones included. For wild type against not sequenced, see `mutation_status`.
select
    v.cohort,
    v.sample_id,
    s.patient_id,
    v.gene,
    v.variant_class,
    v.protein_change,
    v.mutated
from stored.variants as v
inner join samples as s on v.cohort = s.cohort and v.sample_id = s.sample_id and s.assay = 'mutations'
where v.mutated or v.variant_class != '0'
