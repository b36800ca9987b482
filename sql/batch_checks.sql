-- Whether a model has learned the batch that patients came in, and not their disease.
select
    analysis,
    model,
    endpoint,
    fit_id,
    batch_kind,
    n_batches,
    batch_accuracy,
    chance_accuracy,
    batch_features,
    outcome_p,
    c_index,
    c_index_batches_held_out,
    flagged
from stored.batch_checks
