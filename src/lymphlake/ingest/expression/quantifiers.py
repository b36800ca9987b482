"""The one-sample files that Cufflinks, RSEM and the GDC's STAR workflow write."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from lymphlake.ingest.cells import squashed
from lymphlake.ingest.folder import table_stem
from lymphlake.ingest.issues import Issues, Refused
from lymphlake.ingest.matrix import Matrix
from lymphlake.ingest.sheet import read_sheet
from lymphlake.ingest.text import TableFile


class Quantifier(NamedTuple):
    sign: str
    """A column that only this format has."""
    symbol: str
    id: str
    columns: dict[str, str]
    """For each unit; the first is the default."""


QUANTIFIERS = {
    "Cufflinks": Quantifier("FPKM_status", "gene_short_name", "gene_id", {"fpkm": "FPKM"}),
    "RSEM": Quantifier(
        "expected_count", "gene_id", "gene_id", {"fpkm": "FPKM", "tpm": "TPM", "counts": "expected_count"}
    ),
    "STAR": Quantifier(
        "fpkm_unstranded",
        "gene_name",
        "gene_id",
        {"fpkm": "fpkm_unstranded", "tpm": "tpm_unstranded", "counts": "unstranded"},
    ),
}


def quantifier_of(file: TableFile) -> str | None:
    cells = {squashed(cell) for row in islice(file.rows(), 10) for cell in row[:20]}
    return next((name for name, known in QUANTIFIERS.items() if squashed(known.sign) in cells), None)


def gdc_sample_names(sheet_file: TableFile, issues: Issues) -> dict[str, str]:
    """The GDC names its files at random, and its sample sheet says whose each is."""
    sheet = read_sheet(sheet_file, issues)
    return dict(zip(sheet.cells[sheet.need("File Name")], sheet.cells[sheet.need("Sample ID")], strict=True))


def read_quantified(file: TableFile, name: str, unit: str | None, names: Mapping[str, str], issues: Issues) -> Matrix:
    """The sample is named after the file, or after its folder where the file has the tool's default name."""
    known, sheet = QUANTIFIERS[name], read_sheet(file, issues)
    unit = unit or next(iter(known.columns))
    if unit not in known.columns:
        raise Refused(file.label, f"is from {name}, which writes no {unit}. Change `unit` in cohort.yaml.")
    ids, symbols = sheet.cells[sheet.need(known.id)], sheet.cells[sheet.need(known.symbol)]
    values = sheet.strict_numbers(sheet.need(known.columns[unit]))
    if (status := sheet.find("FPKM_status")) and (
        failed := sheet.cells[status].str.upper().isin(["FAIL", "HIDATA"])
    ).any():
        issues.add("info", file.label, f"Cufflinks could not measure {failed.sum()} genes. They are missing, not 0.")
        values[failed] = np.nan
    is_gene = ~ids.str.startswith("N_")  # STAR's counts of reads that it could not assign
    stem = re.sub(r"(^|[._])(rsem[._])?(genes|rna_seq\.augmented_star_gene_counts)$", "", table_stem(file.path))
    sample = names.get(file.path.name) or stem or file.path.parent.name
    genes = symbols.mask(symbols.isin(["", "-"]), ids)[is_gene]
    return Matrix(file.label, genes.tolist(), [sample], values[is_gene].to_numpy()[:, None], unit)
