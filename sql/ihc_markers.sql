-- How each marker is scored, from lake.yaml. Densities are base-10, as QuPath's are.
select
    cohort,
    stain,
    compartment,
    weak_od,
    moderate_od,
    strong_od,
    min_cells
from stored.ihc_markers
