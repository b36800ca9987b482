-- The genes of each split of survival_groups, how often the training folds chose each, and where the lists overlap.
with genes as (
    select
        analysis,
        split_part(term, ': ', 1) as split,
        term[strpos(term, ': ') + 2:] as gene,
        coefficient,
        selected_share
    from stored.model_coefficients
    where model = 'survival_groups' and endpoint = 'os'
)

select
    analysis,
    split,  -- S/L, SS/SL or LS/LL.
    gene,
    coefficient is not null as in_final_model,  -- Chosen by the fit to all training patients.
    coefficient as effect_size,  -- Short less long survivors' mean, in standard deviations.
    selected_share,
    count(coefficient) over (partition by analysis, gene) as n_splits  -- How many of the final lists have the gene.
from genes
