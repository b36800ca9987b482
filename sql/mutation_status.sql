-- Every patient against every gene that their cohort's files name. A MAF lists only variants, so a patient who is
-- in neither it nor a list of sequenced samples is `not sequenced`, and a gene that it never names has no row.
with genes as (
    select distinct cohort, gene from stored.variants
),

sequenced as (
    select cohort, patient_id, sample_id from samples
    where assay = 'mutations' and is_primary
),

people as (
    select cohort, patient_id from stored.clinical
    union
    select cohort, patient_id from sequenced
),

calls as (
    select cohort, sample_id, gene, bool_or(mutated) as mutated
    from stored.variants
    group by all
),

status as (
    select
        p.cohort,
        p.patient_id,
        g.gene,
        case when c.gene is not null then c.mutated when s.sample_id is not null then false end as mutated
    from people as p
    inner join genes as g using (cohort)
    left join sequenced as s using (cohort, patient_id)
    left join calls as c on p.cohort = c.cohort and s.sample_id = c.sample_id and g.gene = c.gene
)

select
    cohort,
    patient_id,
    gene,
    mutated,
    case mutated
        when true then 'mutated' when false then 'wild type' else 'not sequenced'
    end as status  -- mutated, wild type or not sequenced.
from status
