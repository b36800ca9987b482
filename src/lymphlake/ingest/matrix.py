"""A gene-by-sample table of numbers, either way round."""

import re
from dataclasses import dataclass

import numpy as np

from lymphlake.ingest.cells import is_missing, squashed
from lymphlake.ingest.config import AssayConfig
from lymphlake.ingest.genes import SPREADSHEET_DATE, familiar_share
from lymphlake.ingest.issues import Issues, Refused, some
from lymphlake.ingest.large_table import LargeTable
from lymphlake.ingest.sheet import SUMMARY_ROW
from lymphlake.ingest.text import TableFile

SYMBOL_HEADERS = ("hugosymbol", "genesymbol", "hgncsymbol", "symbol", "genename", "geneshortname", "gene", "genes")
GENE_HEADERS = (
    *SYMBOL_HEADERS,
    "geneid",
    "ensemblgeneid",
    "ensemblid",
    "ensembl",
    "trackingid",
    "idref",
    "probe",
    "probeid",
)
SAMPLE_HEADERS = ("sample", "samples", "sampleid", "samplename", "patient", "patientid", "tumorsamplebarcode", "caseid")
ANNOTATION_HEADERS: tuple[str, ...] = (
    *GENE_HEADERS,
    *SAMPLE_HEADERS,
    "entrezgeneid",
    "entrezid",
    "description",
    "genetype",
    "biotype",
)
ANNOTATION_HEADERS += ("length", "chr", "chromosome", "start", "end", "strand", "classifiername")


@dataclass
class Matrix:
    file: str
    genes: list[str]
    samples: list[str]
    values: np.ndarray
    """Genes by samples."""
    unit: str | None = None
    """Where the format fixes it."""


def _genes_are_rows(file: str, corner: str, rows: list[str], columns: list[str], config: AssayConfig) -> bool:
    if config.genes_in:
        return config.genes_in == "rows"
    if (by_row := familiar_share(rows)) != (by_column := familiar_share(columns)):
        return by_row > by_column
    if squashed(corner) in GENE_HEADERS + SAMPLE_HEADERS:
        return squashed(corner) in GENE_HEADERS
    if max(len(rows), len(columns)) >= max(1000, 3 * min(len(rows), len(columns))):
        return len(rows) > len(columns)
    raise Refused(
        file,
        "cannot tell whether genes are its rows or its columns. Add to its section of cohort.yaml:  genes_in: rows",
    )


def read_matrix(file: TableFile, config: AssayConfig, issues: Issues) -> Matrix:
    table = LargeTable(file, config.decimal, issues)
    header, body = table.header, table.first_rows

    def is_label(at: int) -> bool:
        cells = [row[at] for row in body if at < len(row) and not is_missing(row[at])]
        is_text = bool(cells) and not any(re.match(r"[+-]?[.,]?\d[\d.,e+-]*$", cell, re.I) for cell in cells)
        return at == 0 or not header[at] or squashed(header[at]) in ANNOTATION_HEADERS or is_text

    labels = [at for at in range(len(header)) if is_label(at)]
    numeric = sorted(set(range(len(header))) - set(labels))
    if not numeric:
        raise Refused(file.label, "has no column of numbers.")
    first = next(at for at in labels if at == labels[-1] or header[at] or any(row[at] for row in body))
    named = next(
        (at for name in SYMBOL_HEADERS + SAMPLE_HEADERS for at in labels if squashed(header[at]) == name), first
    )
    if unread := [header[at] for at in labels if at not in (first, named) and header[at]]:
        issues.add("info", file.label, f"the columns {some(unread)} are neither names nor values, and are not read.")

    rows: list[str] = []
    parts = []
    for block in table.blocks():
        pairs = zip(block[named].to_pylist(), block[first].to_pylist(), strict=True)
        names = [(name if (name or "").strip(" -") else other or "").strip() for name, other in pairs]
        keep = [
            not (n == header[named] != "" or n.startswith(("#", "!", "__")) or SUMMARY_ROW.fullmatch(n)) for n in names
        ]
        if not all(keep):
            issues.add(
                "info",
                file.label,
                f"the rows {some(n for n, k in zip(names, keep, strict=True) if not k)} are notes or "
                "summaries, and are not read.",
            )
            block, names = block.filter(keep), [name for name, kept in zip(names, keep, strict=True) if kept]
        values = table.numbers(block, numeric, names)
        filled, is_named = ~np.isnan(values).all(axis=1), np.array(names, object) != ""
        if (filled & ~is_named).any():
            issues.add("warning", file.label, "some rows have values but no name, and are not read.")
        if empty := [name for name, has in zip(names, filled, strict=True) if name and not has]:
            issues.add("info", file.label, f"the rows {some(empty)} hold no values, and are not read.")
        rows += [name for name, wanted in zip(names, filled & is_named, strict=True) if wanted]
        parts.append(values if (filled & is_named).all() else values[filled & is_named])
    values = np.empty((len(rows), len(numeric)))
    end = len(rows)
    while parts:  # each block is freed as it is copied
        part = parts.pop()
        values[end - len(part) : end], end = part, end - len(part)
    if np.isinf(values).any():
        raise Refused(file.label, "holds infinite values, as the logarithm of 0 is. Add 1 before taking logarithms.")

    columns = [header[at] for at in numeric]
    if _genes_are_rows(file.label, header[named], rows, columns, config):
        return Matrix(file.label, rows, columns, values)
    is_gene = np.array([" " not in name or bool(SPREADSHEET_DATE.fullmatch(name)) for name in columns])
    if not is_gene.all():
        issues.add(
            "info", file.label, f"the columns {some(np.array(columns)[~is_gene])} are not genes, and are not read."
        )
        columns, values = list(np.array(columns, object)[is_gene]), values[:, is_gene]
    return Matrix(file.label, columns, rows, values.T)
