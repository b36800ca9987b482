-- One row a slide. `patient_id` is NULL for a tissue microarray. An `ok` slide with an error is damaged in part.
with failures as (
    select
        cohort,
        slide_id,
        first(error order by is_partial, stage desc) as error,
        bool_and(is_partial) as is_partial
    from stored.slide_failures
    group by all
)

select
    s.cohort,
    s.slide_id,
    s.patient_id,
    s.tma_id,
    s.stain,
    s.mpp,
    s.width_px,
    s.height_px,
    s.vendor,
    s.sha256,
    t.tissue_mm2,
    case
        when s.error is not null or not f.is_partial then 'failed'
        when t.tissue_mm2 < 0.0002 then 'no_tissue'
        else 'ok'
    end as status,  -- ok, no_tissue or failed.
    coalesce(s.error, f.error) as error
from stored.slides as s
left join failures as f using (cohort, slide_id)
left join stored.tissue as t using (cohort, slide_id)
