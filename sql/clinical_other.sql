-- The clinical table's other columns, less those that could identify a person.
select
    cohort,
    patient_id,
    "column",
    value
from stored.clinical_other
