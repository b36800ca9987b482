-- Problems that show only when a patient's columns, or two cohorts, are compared. Part of `data_issues`.
with found as (
    select
        cohort,
        patient_id,
        'ipi' as "column",
        format('the recorded IPI is {}, but its inputs give {}', ipi_recorded, if(
            ipi_min = ipi_max, ipi_min::text, ipi_min || ' to ' || ipi_max
        )) as problem
    from ipi
    where ipi_recorded not between ipi_min and ipi_max
    union all
    select cohort, patient_id, 'nccn_ipi', format('the recorded NCCN-IPI, {}, disagrees with its inputs', nccn_ipi_recorded)
    from nccn_ipi
    where nccn_ipi_recorded not between nccn_ipi_min and nccn_ipi_max
    union all
    select
        cohort,
        patient_id,
        unnest(['hans', 'double_expressor', 'double_hit']),
        unnest([
            if(hans_recorded != hans_computed, 'the recorded Hans class disagrees with CD10, BCL6 and MUM1', null),
            if(double_expressor_recorded != double_expressor_computed, 'the recorded call disagrees with MYC and BCL2', null),
            if(double_hit_recorded != double_hit_computed, 'the recorded call disagrees with FISH, by WHO 2022', null)
        ])
    from subtypes
    union all
    select cohort, patient_id, 'pfs_time', format('PFS ({:.2f} years) exceeds OS ({:.2f}); both are kept', pfs_years, os_years)
    from stored.clinical
    where pfs_years > os_years + 1e-6
    union all
    select cohort, patient_id, null, format('seems also to be in the cohort {}, as {}', other_cohort, other_patient_id)
    from shared_patients
)

select
    f.cohort,
    'warning' as severity,
    c.source_file as file,
    c.source_row as row,
    f."column",
    format('patient {}: {}.', f.patient_id, f.problem) as message
from found as f
inner join stored.clinical as c using (cohort, patient_id)
where f.problem is not null
