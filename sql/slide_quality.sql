-- One row for each H&E slide that has tiles: the evidence that what was measured is the tumour.
-- `concerns` names what is implausible for lymphoma, or, among five or more slides, far from the cohort's median.
with tile_counts as (
    select
        cohort,
        slide_id,
        count(*) as n_tiles,
        count(*) filter (quality = 'blurred') as n_blurred,
        count(*) filter (quality = 'folded') as n_folded,
        count(*) filter (quality = 'pen') as n_pen,
        count(*) filter (quality = 'blank') as n_blank,
        count(*) filter (quality = 'unreadable') as n_unreadable,
        median(focus) as focus,
        coalesce(fsum(tissue_mm2) filter (for_nuclei), 0) as tissue_mm2
    from stored.tiles
    semi join stored.stains using (cohort, slide_id)
    group by all
),

nucleus_counts as (
    select
        cohort,
        slide_id,
        sum(n_nuclei)::bigint as n_nuclei,
        fsum(total) / nullif(sum(n_measured), 0) as mean_area_um2,
        coalesce(sum(n_nuclei) filter (is_large), 0) / sum(n_nuclei) as large_share,
        coalesce(sum(n_nuclei) filter (cell_type = 'neoplastic'), 0) / sum(n_nuclei) as neoplastic_share,
        coalesce(sum(n_nuclei) filter (cell_type = 'inflammatory'), 0) / sum(n_nuclei) as inflammatory_share,
        coalesce(sum(n_nuclei) filter (cell_type = 'connective'), 0) / sum(n_nuclei) as connective_share,
        coalesce(sum(n_nuclei) filter (cell_type = 'dead'), 0) / sum(n_nuclei) as dead_share,
        coalesce(sum(n_nuclei) filter (cell_type = 'epithelial'), 0) / sum(n_nuclei) as epithelial_share
    from stored.nucleus_moments
    where feature = 'area_um2'
    group by all
),

measures as (
    select
        *,
        (s.red_od + s.green_od + s.blue_od) / 3 as stain_od,
        n.n_nuclei / nullif(t.tissue_mm2, 0) as nuclei_per_mm2,
        n.connective_share + n.dead_share as discarded_share
    from tile_counts as t
    left join stored.stains as s using (cohort, slide_id)
    left join nucleus_counts as n using (cohort, slide_id)
)

select
    cohort,
    slide_id,
    n_tiles,  -- Tiles that hold tissue.
    n_blurred,  -- Left out as out of focus.
    n_folded,  -- Left out as folded.
    n_pen,  -- Left out as marked with ink.
    n_blank,  -- Left out as one flat colour.
    n_unreadable,  -- Left out as damaged.
    focus,
    stain_od,  -- The 99th percentile of optical density in tissue, averaged over the channels.
    tissue_mm2,
    coalesce(n_nuclei, 0) as n_nuclei,
    nuclei_per_mm2,  -- Per mm² of tissue.
    mean_area_um2,  -- Of the whole nuclei.
    large_share,  -- The share of nuclei at least twice a small lymphocyte's area.
    neoplastic_share,  -- The share of nuclei of this type.
    inflammatory_share,  -- The share of nuclei of this type.
    connective_share,  -- The share of nuclei of this type.
    dead_share,  -- The share of nuclei of this type.
    epithelial_share,  -- The share of nuclei of this type.
    nullif(concat_ws(
        '; ',
        if(n_nuclei is null, 'no nuclei', null),
        if(n_blurred + n_folded + n_pen + n_unreadable > n_tiles / 4, 'over a quarter of its tiles are left out', null),
        if(nuclei_per_mm2 not between 2000 and 35000, 'implausible density', null),
        if(mean_area_um2 not between 10 and 90, 'implausible nuclear size', null),
        if(discarded_share > 0.5, 'most nuclei are typed connective or dead', null),
        if(count(*) over peers >= 5, nullif(concat_ws(
            '; ',
            if(
                abs(nuclei_per_mm2 - median(nuclei_per_mm2) over peers)
                > greatest(6 * mad(nuclei_per_mm2) over peers, 0.4 * median(nuclei_per_mm2) over peers),
                'density far from the cohort''s', null
            ),
            if(
                abs(mean_area_um2 - median(mean_area_um2) over peers)
                > greatest(6 * mad(mean_area_um2) over peers, 0.4 * median(mean_area_um2) over peers),
                'nuclear size far from the cohort''s', null
            ),
            if(
                abs(discarded_share - median(discarded_share) over peers) > greatest(6 * mad(discarded_share) over peers, 0.2)
                or abs(neoplastic_share - median(neoplastic_share) over peers)
                > greatest(6 * mad(neoplastic_share) over peers, 0.3),
                'type shares far from the cohort''s', null
            )
        ), ''), null)
    ), '') as concerns  -- Why someone should look at this slide; NULL if there is no reason.
from measures
window peers as (partition by cohort)
