-- Each cohort, with the settings that its views apply.
select
    cohort,
    synthetic,
    population,
    myc_cutoff_percent,
    bcl2_cutoff_percent,
    rr_follow_up_years,
    settings
from stored.cohorts
