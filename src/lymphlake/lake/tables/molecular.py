"""Expression and mutations. They are stored by sample; views find the patient."""

from dataclasses import replace

from lymphlake.lake.schema import BOOL, COHORT, DOUBLE, REPEATED_TEXT, TEXT, Column, Table

SAMPLE = Column("sample_id", TEXT, "The sample, as its file names it.")
GENE = Column("gene", TEXT, "The gene's symbol, or its id where no symbol is known.")

TABLES = (
    Table(
        "samples",
        "The samples that were assayed.",
        ("cohort", "assay", "sample_id"),
        (
            COHORT,
            Column("assay", TEXT, "expression or mutations."),
            SAMPLE,
            Column("file", TEXT, "The file that holds the sample."),
            Column("subject", TEXT, "The part of the sample's name that names its patient."),
            Column("is_normal", BOOL, "Whether the name marks normal tissue, as TCGA barcodes do."),
        ),
    ),
    Table(
        "expression",
        "Expression values, sorted by gene.",
        ("cohort", "gene", "sample_id"),
        (
            *(replace(column, type=REPEATED_TEXT) for column in (COHORT, GENE, SAMPLE)),
            Column("value", DOUBLE, "Expression, as the file gives it."),
            Column("unit", REPEATED_TEXT, "fpkm, tpm, counts, log2, or linear (not logged, and not stated)."),
        ),
    ),
    Table(
        "variants",
        "Variant calls. A gene-by-patient table gives a row for every gene and sample, mutated or not.",
        (),
        (
            COHORT,
            SAMPLE,
            GENE,
            Column("variant_class", TEXT, "The MAF's classification, or the table's code."),
            Column("protein_change", TEXT, "Such as p.L265P."),
            Column("mutated", BOOL, "Whether the variant can change the protein. NULL: the gene was not read."),
        ),
    ),
)
