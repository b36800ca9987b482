"""Where the data came from, and what was wrong with it."""

from lymphlake.lake.schema import BOOL, COHORT, DOUBLE, INT, TEXT, Column, Table

FILE = Column("file", TEXT, "The file's path within the cohort's folder.")

TABLES = (
    Table(
        "cohorts",
        "Each cohort, with the settings that its views apply.",
        ("cohort",),
        (
            COHORT,
            Column("synthetic", BOOL, "Whether the cohort was generated, and holds no real patient."),
            Column("population", TEXT, "The nuclei that the measured feature sets describe."),
            Column("myc_cutoff_percent", DOUBLE, "MYC staining from which a tumour is positive.", "%"),
            Column("bcl2_cutoff_percent", DOUBLE, "BCL2 staining from which a tumour is positive.", "%"),
            Column("rr_follow_up_years", DOUBLE, "Follow-up that it takes to be called non-R/R.", "years"),
            Column("settings", TEXT, "The sections of lake.yaml that bear on what is measured, as JSON."),
        ),
        widened=True,
    ),
    Table(
        "sources",
        "The files behind each kind of data.",
        ("cohort", "kind", "file"),
        (
            COHORT,
            Column(
                "kind",
                TEXT,
                "clinical, expression, mutations, features, slides, annotations, core_map, or cohort (its settings).",
            ),
            FILE,
            Column("sha256", TEXT, "The hash of the file's content."),
            Column(
                "status", TEXT, "ok; refused; or stale, if it was refused and the views hold its last good version."
            ),
        ),
    ),
    Table(
        "data_issues",
        "Problems found while reading.",
        (),
        (
            COHORT,
            Column("severity", TEXT, "error: something was refused. warning: check it. info: what was decided."),
            FILE,
            Column("row", INT, "The row of the file, counted from 1 as a spreadsheet does."),
            Column("column", TEXT, "The column, as the file names it."),
            Column("message", TEXT, "The cause, and the mend."),
        ),
    ),
)
