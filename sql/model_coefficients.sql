-- Each model's terms, from its fit to all training patients, and how stable they are across folds.
select
    analysis,
    model,
    endpoint,
    fit_id,
    term,
    coefficient,
    fold_sd,
    selected_share,
    same_sign_share,
    permutation_importance
from stored.model_coefficients
