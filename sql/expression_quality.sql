-- The quality of each patient's expression sample. Outliers are named, and are not removed.
select
    q.cohort,
    q.patient_id,
    q.depth,
    q.n_genes_detected,
    q.correlation_with_median,
    q.is_outlier,
    q.expressed_sex,
    q.pc1,
    q.pc2,
    q.pc3,
    nullif(concat_ws(
        '; ',
        if(q.is_outlier, 'the expression sample is an outlier', null),
        if(q.expressed_sex != c.sex, format('the recorded sex is {}, but the sample looks {}', c.sex, q.expressed_sex), null)
    ), '') as concerns  -- Why someone should look at this sample; NULL if there is no reason.
from stored.expression_quality as q
left join stored.clinical as c using (cohort, patient_id)
