-- The size distribution of each slide's whole nuclei, by type, in bins of 2.5 µm².
select
    cohort,
    slide_id,
    cell_type,
    floor(area_um2 / 2.5) * 2.5 as area_from_um2,  -- The bin's lower edge.
    count(*) as n_nuclei  -- Nuclei in the bin.
from stored.nuclei
where not truncated
group by all
