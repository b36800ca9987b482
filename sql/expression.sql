-- One row for each gene measured in each sample, in the file's own unit. `patient_id` is NULL for an unmatched sample.
select
    e.cohort,
    e.sample_id,
    s.patient_id,
    e.gene,
    e.value,
    e.unit,
    s.is_primary  -- Whether this is the sample that stands for its patient.
from stored.expression as e
inner join samples as s on e.cohort = s.cohort and e.sample_id = s.sample_id and s.assay = 'expression'
