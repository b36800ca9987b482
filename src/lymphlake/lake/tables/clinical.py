"""Clinical tables."""

from lymphlake.lake.schema import BOOL, COHORT, DOUBLE, INT, PATIENT, TEXT, Column, Table

MARKERS = ("cd10", "bcl6", "mum1", "myc", "bcl2")
SITES = {"marrow": "bone marrow", "cns": "CNS", "liver_gi": "liver or gastrointestinal tract", "lung": "lung"}

TABLES = (
    Table(
        "clinical",
        "What the clinical table records, in one vocabulary.",
        ("cohort", "patient_id"),
        (
            COHORT,
            PATIENT,
            Column("source_file", TEXT, "The file that first names the patient."),
            Column("source_row", INT, "The patient's first row in that file."),
            Column("age_years", DOUBLE, "Age at diagnosis.", "years"),
            Column("sex", TEXT, "female or male."),
            Column("stage", INT, "Ann Arbor stage, 1 to 4."),
            Column("ecog", INT, "ECOG performance status, 0 to 4."),
            Column("extranodal_sites", INT, "How many extranodal sites are involved."),
            Column("ldh_ratio", DOUBLE, "LDH over its upper limit of normal."),
            Column("ldh_elevated", BOOL, "LDH above normal."),
            Column("age_over_60", BOOL, "Older than 60."),
            Column("stage_advanced", BOOL, "Stage III or IV."),
            Column("ecog_2_plus", BOOL, "ECOG 2 or worse."),
            Column("extranodal_2_plus", BOOL, "Two or more extranodal sites."),
            *(Column(f"{site}_involved", BOOL, f"Disease in the {name}.") for site, name in SITES.items()),
            Column("major_organ_involved", BOOL, "Disease in marrow, CNS, liver, gastrointestinal tract or lung."),
            Column("b_symptoms", BOOL, "Fever, night sweats or weight loss."),
            Column("ipi_recorded", INT, "The IPI as the file gives it."),
            Column("ipi_group_recorded", INT, "DLBCL-Morph's IPI group, 0 to 3."),
            Column("r_ipi_group_recorded", INT, "DLBCL-Morph's R-IPI group, 0 to 2."),
            Column("nccn_ipi_recorded", INT, "The NCCN-IPI as the file gives it."),
            Column("hans_recorded", TEXT, "GCB or non-GCB, as the file gives it."),
            Column("cell_of_origin", TEXT, "By gene expression: GCB, ABC, MHG or unclassified."),
            Column("double_expressor_recorded", BOOL, "As the file gives it."),
            Column("double_hit_recorded", BOOL, "As the file gives it."),
            *(Column(f"{m}_percent", DOUBLE, f"Tumour cells that stain for {m.upper()}.", "%") for m in MARKERS),
            *(Column(f"{m}_positive", BOOL, f"The call for {m.upper()} staining.") for m in MARKERS),
            *(Column(f"{m}_rearranged", BOOL, f"{m.upper()} rearrangement by FISH.") for m in ("myc", "bcl2", "bcl6")),
            Column("haemoglobin_g_l", DOUBLE, "Haemoglobin.", "g/L"),
            Column("albumin_g_l", DOUBLE, "Serum albumin.", "g/L"),
            Column("beta2_microglobulin_mg_l", DOUBLE, "Serum beta-2 microglobulin.", "mg/L"),
            Column("erythrocytes_1e12_l", DOUBLE, "Red cell count.", "10^12/L"),
            *(
                Column(f"{cells}_1e9_l", DOUBLE, f"Blood count of {cells}.", "10^9/L")
                for cells in ("leukocytes", "lymphocytes", "neutrophils", "monocytes", "platelets")
            ),
            Column("centre", TEXT, "The hospital or study that the patient came from."),
            Column("regimen", TEXT, "First-line treatment, as written."),
            Column("regimen_class", TEXT, "CHOP-like, EPOCH-like, CVAD-like, MTX-based, none or other."),
            Column("rituximab", BOOL, "Whether first-line treatment included rituximab."),
            Column("response", TEXT, "To first-line treatment: CR, PR, SD, PD, or NR (no response)."),
            Column("os_years", DOUBLE, "Time to death or last follow-up.", "years"),
            Column("os_event", BOOL, "Died."),
            Column("pfs_years", DOUBLE, "Time to progression, death or last follow-up.", "years"),
            Column("pfs_event", BOOL, "Progressed or died."),
            Column("progressed", BOOL, "Progressed or relapsed."),
            Column("rr_recorded", TEXT, "refractory, relapsed, R/R or non-R/R, as the file gives it."),
            Column("cause_of_death", TEXT, "lymphoma or other."),
        ),
    ),
    Table(
        "clinical_other",
        "The clinical table's other columns, less those that could identify a person.",
        (),
        (COHORT, PATIENT, Column("column", TEXT, "The file's name for it."), Column("value", TEXT, "As written.")),
    ),
    Table(
        "clinical_samples",
        "The samples that the clinical table gives each patient.",
        ("cohort", "sample_id"),
        (COHORT, Column("sample_id", TEXT, "The sample."), PATIENT),
    ),
    Table(
        "supplied_features",
        "Per-patient numbers that were computed elsewhere.",
        ("cohort", "patient_id", "feature_set", "feature"),
        (
            COHORT,
            PATIENT,
            Column("feature_set", TEXT, "Each set X gets the models cox_X, cox_clinical_X and cox_ipi_X."),
            Column("feature", TEXT, "The feature's name."),
            Column("value", DOUBLE, "The feature's value."),
            Column("unit", TEXT, "The value's unit, where it is known."),
        ),
    ),
)
