"""What the report says of a cohort: its patients, and its slides."""

from collections.abc import Iterator
from functools import partial

from lymphlake.report import plots
from lymphlake.report.exhibits import Exhibit, Exhibits

SUMMARY = """
    select n_patients as patients, n_with_os as "with survival data", n_deaths as deaths,
        median_follow_up_years as "median follow-up, years", survival_2y as "2-year survival"
    from cohort_summary where cohort = $cohort and n_patients > 0"""
CHARACTERISTICS = """
    with people as (from patients join risk_scores using (cohort, patient_id) where cohort = $cohort),
    levels as (
        unpivot (
            select sex as "Sex", age_over_60::text as "Older than 60", stage::text as "Stage", ecog::text as "ECOG",
                ldh_elevated::text as "LDH raised", extranodal_2_plus::text as "Two or more extranodal sites",
                b_symptoms::text as "B symptoms", ipi::text as "IPI", hans as "Hans", cell_of_origin as "Cell of
                origin",
                double_expressor::text as "Double expressor", double_hit::text as "Double hit",
                regimen_class as "Regimen", rituximab::text as "Rituximab"
            from people
        ) on columns(*) into name characteristic value level
    )
    select 'Age' as characteristic, count(age_years) as known,
        format('median {:.0f} years (quartiles {:.0f} to {:.0f})', median(age_years), quantile_cont(age_years, 0.25),
            quantile_cont(age_years, 0.75)) as patients
    from people having known > 0
    union all
    select characteristic, sum(n)::int, string_agg(format('{}: {} ({:.0f}%)', level, n, percent), '; ' order by level)
    from (
        select characteristic, replace(replace(level, 'true', 'yes'), 'false', 'no') as level, count(*) as n,
            100 * count(*) / sum(count(*)) over (partition by characteristic) as percent
        from levels group by characteristic, levels.level
    )
    group by characteristic order by characteristic"""
MISSING = """
    with known as (
        unpivot (
            select count(columns(* exclude (cohort, patient_id))), count(*) as everyone
            from clinical_predictors join (select cohort, patient_id, os_years, os_event, pfs_years, pfs_event
            from outcomes)
            using (cohort, patient_id) where cohort = $cohort
        ) on columns(* exclude (everyone)) into name name value n
    )
    select name, everyone - n as missing, 100 * (everyone - n) / everyone as value
    from known where n between 1 and everyone - 1 order by value desc, name limit 30"""
ISSUES = """
    select severity, file, row, "column", message from data_issues where cohort = $cohort
    order by list_position(['error', 'warning', 'info'], severity), file, row, message"""
ISSUE_COUNTS = """
    select severity, coalesce(kind, if(slide_id is null, 'across files', 'slides')) as about, count(*) as issues
    from data_issues as i
    left join (select cohort, file, min(kind) as kind from sources group by all) using (cohort, file)
    left join slides as s on s.cohort = i.cohort and s.slide_id = i.file
    where i.cohort = $cohort
    group by severity, about order by list_position(['error', 'warning', 'info'], severity), about"""
SLIDES = """
    select stain, status, count(*) as slides, sum(tissue_mm2) as "tissue, mm²" from slides where cohort = $cohort
    group by stain, status order by stain != 'HE', stain, status"""
QUALITY = """
    select {}n_nuclei, nuclei_per_mm2, mean_area_um2, focus, stain_od, n_tiles, n_blurred, n_folded, n_pen, concerns
    from slide_quality where cohort = $cohort and n_nuclei > 0 order by n_nuclei"""
CORES = """
    select concat_ws(' ', c.tma_id, s.stain) as scan, row, col, c.status
    from tma_cores as c left join slides as s using (cohort, slide_id)
    where cohort = $cohort and row is not null and c.status != 'blank'
    qualify dense_rank() over (order by scan) <= 60 order by all"""
IHC_PAIRS = """
    select item, recorded_percent, measured_percent from ihc_pairs
    where cohort = $cohort and recorded_percent + measured_percent is not null order by all"""
CORE_AGREEMENT = """
    select feature, n_patients as patients, icc, count(*) filter (is_discordant) as "discordant patients"
    from core_agreement join core_pairs using (cohort, feature_set, feature)
    where cohort = $cohort and (
        feature like '%percent_positive'
        or feature in ('area_um2_mean', 'eccentricity_mean', 'solidity_mean', 'chromatin_density_mean')
    )
    group by all order by feature"""


def patients(exhibits: Exhibits, cohort: str) -> Iterator[Exhibit]:
    add = partial(exhibits.add, cohort=cohort)
    yield from add("Follow-up", "Follow-up is by reverse Kaplan-Meier.", SUMMARY)
    yield from add("Patient characteristics", "Shares are of the patients for whom each is known.", CHARACTERISTICS)
    yield from add(
        "Missing data",
        "Variables known for some patients and not for others. Predictors are imputed within each training fold; "
        "outcomes and the IPI that models are compared with never are.",
        MISSING,
        partial(plots.bars, axis_label="Missing, % of patients"),
    )
    meaning = "An error is something that was refused, a warning needs a look, and info is something decided."
    if exhibits.with_patients:
        yield from add("Data issues", meaning, ISSUES)
    else:
        yield from add("Data issues", f"{meaning} Their texts name patients, and stay in the lake.", ISSUE_COUNTS)


def slides(exhibits: Exhibits, cohort: str) -> Iterator[Exhibit]:
    add = partial(exhibits.add, cohort=cohort)
    yield from add("Slides", "", SLIDES)
    quality = QUALITY.format("slide_id, " * exhibits.with_patients)
    yield from add("Slide quality", "Each H&E slide's density and size of nuclei.", quality, plots.slide_scatter)
    yield from add("Tissue microarrays", "Each scan, drawn as its map is.", CORES, plots.core_maps)
    yield from add(
        "Measured against recorded IHC", "One point for each patient and marker.", IHC_PAIRS, plots.agreement_scatter
    )
    yield from add(
        "Agreement of measured and recorded IHC",
        "Kappa is of the calls, and the ICC of the percentages; 1 is perfect.",
        "select * exclude (cohort) from ihc_agreement where cohort = $cohort order by item",
    )
    yield from add(
        "Agreement between a patient's cores", "Near 0, one core says little about its patient.", CORE_AGREEMENT
    )
