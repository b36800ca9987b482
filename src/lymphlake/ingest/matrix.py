"""A gene-by-sample table of numbers, either way round, read in blocks so that a large one fits in memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lymphlake.ingest.cells import AmbiguousNumber, Notation, is_missing, squashed
from lymphlake.ingest.config import AssayConfig
from lymphlake.ingest.genes import SPREADSHEET_DATE, familiar_share
from lymphlake.ingest.issues import Issues, Refused, some
from lymphlake.ingest.sheet import SUMMARY_ROW, find_header, is_remark
from lymphlake.ingest.text import TableFile, refusing_damage

MAX_MATRIX_BYTES = 4_000_000_000
MAX_MATRIX_COLUMNS = 250_000
HEAD_ROWS = 120
BLOCK_BYTES = 16 << 20
SYMBOL_HEADERS = ("hugosymbol", "genesymbol", "hgncsymbol", "symbol", "genename", "geneshortname", "gene", "genes")
GENE_HEADERS = (*SYMBOL_HEADERS, "geneid", "ensemblgeneid", "ensemblid", "ensembl", "trackingid", "idref", "probe", "probeid")
SAMPLE_HEADERS = ("sample", "samples", "sampleid", "samplename", "patient", "patientid", "tumorsamplebarcode", "caseid")
ANNOTATION_HEADERS = (*GENE_HEADERS, *SAMPLE_HEADERS, "entrezgeneid", "entrezid", "description", "genetype", "biotype")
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


def _blocks(file: TableFile, start: int, width: int, issues: Issues) -> Iterator[pa.RecordBatch]:
    """The rows after the header, as text."""
    names = [str(at) for at in range(width)]

    def check_short(cells: list[str]) -> None:
        if sum(map(bool, cells)) > max(1, min(width // 2 - 1, 4)) or (len(cells) > 1 and " " not in cells[0]):
            raise Refused(file.label, f'the row "{cells[0][:40]}" has {len(cells):,} cells, and the header {width:,}. Is the file whole?')
        if any(cells) and not cells[0].startswith("!"):
            issues.add("info", file.label, f'"{cells[0][:40]}" is a note, and is not read.')

    if not file.is_delimited:
        rows = filter(None, islice(file.rows(), start + 1, None))
        while block := list(islice(rows, max(1, 1_000_000 // width))):
            yield pa.record_batch(list(zip(*((row + [""] * width)[:width] for row in block), strict=True)), names)
        return
    encoding, separator = file.dialect()
    odd: list[str] = []
    with file.open() as stream, refusing_damage(file.label):
        yield from csv.open_csv(
            stream,
            csv.ReadOptions(block_size=BLOCK_BYTES, skip_rows=start + 1, column_names=names, encoding=encoding),
            csv.ParseOptions(delimiter=separator, invalid_row_handler=lambda row: odd.append(row.text) or "skip"),  # type: ignore[func-returns-value]
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), null_values=["", "NA"], strings_can_be_null=True),
        )
    for text in odd:
        check_short(text.rstrip(separator + " ").split(separator))


def _numbers(texts: pa.Array, notation: Notation) -> tuple[np.ndarray, int | None]:
    """The values, and the position of a cell that is neither a number nor missing, if there is one."""
    if "," not in notation.marks:
        try:
            return pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False), None
        except pa.ArrowInvalid:
            pass  # the slower way below reads every spelling, or finds the cell at fault
    coded = pc.fill_null(texts, "").dictionary_encode()
    distinct, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    values = np.array([notation.number(text) for text in distinct])
    bad = next((at for at in np.flatnonzero(np.isnan(values)) if not is_missing(distinct[at])), None)
    return values[codes], None if bad is None else int(np.argmax(codes == bad))


def _genes_are_rows(file: str, corner: str, rows: list[str], columns: list[str], config: AssayConfig) -> bool:
    if config.genes_in:
        return config.genes_in == "rows"
    if (by_row := familiar_share(rows)) != (by_column := familiar_share(columns)):
        return by_row > by_column
    if squashed(corner) in GENE_HEADERS + SAMPLE_HEADERS:
        return squashed(corner) in GENE_HEADERS
    if max(len(rows), len(columns)) >= max(1000, 3 * min(len(rows), len(columns))):
        return len(rows) > len(columns)
    raise Refused(file, "cannot tell whether genes are its rows or its columns. Add to its section of cohort.yaml:  genes_in: rows")


def _layout(file: TableFile, config: AssayConfig) -> tuple[int, list[str], list[list[str]], int]:
    """Where the header is, its names, the first rows under it, and how many cells a line has, empty ones included."""
    head = list(islice(file.rows(), HEAD_ROWS))
    if head and head[0][:1] and head[0][0].startswith("!"):  # GEO's preamble has no fixed length
        begin = next((at for at, row in enumerate(file.rows()) if row[:1] == ["!series_matrix_table_begin"]), 0)
        head = list(islice(file.rows(), begin + HEAD_ROWS))
    elif head and head[0][:1] == ["#1.2"]:  # GCT's second line gives its size
        head[1:2] = [[]]
    start = find_header(head)
    body = [] if start is None else [row for row in head[start + 1 :] if not is_remark(row) and len(row) > 1]
    if start is None or not body:
        raise Refused(file.label, "holds no table of genes and samples.")
    header = head[start]
    if len(header) > MAX_MATRIX_COLUMNS:
        raise Refused(file.label, f"has {len(header):,} columns, over the limit of {MAX_MATRIX_COLUMNS:,}.")
    if max(map(len, body)) == len(header) + 1 and sum(len(row) > len(header) for row in body) > len(body) / 2:
        header = ["", *header]  # R writes no name over its row names
    return start, header, body, max(len(header), file.line_width(head.index(body[0])))


def read_matrix(file: TableFile, config: AssayConfig, issues: Issues) -> Matrix:
    start, header, body, width = _layout(file, config)
    notation = Notation.of((cell for row in body for cell in row[1:2000]), config.decimal)

    def is_label(at: int) -> bool:
        cells = [row[at] for row in body if at < len(row) and not is_missing(row[at])]
        is_text = bool(cells) and not any(re.match(r"[+-]?[.,]?\d[\d.,e+-]*$", cell, re.I) for cell in cells)
        return at == 0 or not header[at] or squashed(header[at]) in ANNOTATION_HEADERS or is_text

    labels = [at for at in range(len(header)) if is_label(at)]
    numeric = sorted(set(range(len(header))) - set(labels))
    if not numeric:
        raise Refused(file.label, "has no column of numbers.")
    first = next(at for at in labels if at == labels[-1] or header[at] or any(row[at] for row in body))
    named = next((at for name in SYMBOL_HEADERS + SAMPLE_HEADERS for at in labels if squashed(header[at]) == name), first)
    if unread := [header[at] for at in labels if at not in (first, named) and header[at]]:
        issues.add("info", file.label, f"the columns {some(unread)} are neither names nor values, and are not read.")

    rows: list[str] = []
    parts = []
    for block in _blocks(file, start, width, issues):
        pairs = zip(block[named].to_pylist(), block[first].to_pylist(), strict=True)
        names = [(name if (name or "").strip(" -") else other or "").strip() for name, other in pairs]
        keep = [not (n == header[named] != "" or n.startswith(("#", "!", "__")) or SUMMARY_ROW.fullmatch(n)) for n in names]
        if not all(keep):
            issues.add("info", file.label, f"the rows {some(n for n, k in zip(names, keep, strict=True) if not k)} are notes or summaries, and are not read.")
            block, names = block.filter(keep), [name for name, kept in zip(names, keep, strict=True) if kept]
        texts = pa.concat_arrays([block[at] for at in numeric])
        try:
            values, bad = _numbers(texts, notation)
        except AmbiguousNumber as error:
            raise Refused(file.label, str(error)) from error
        if bad is not None:
            message = f'"{texts[bad].as_py()[:40]}", in the row of {names[bad % len(names)]}, is not a number. Correct or empty it.'
            raise Refused(file.label, message, column=header[numeric[bad // len(names)]])
        values = values.reshape(len(numeric), -1).T
        filled, is_named = ~np.isnan(values).all(axis=1), np.array(names, object) != ""
        if (filled & ~is_named).any():
            issues.add("warning", file.label, "some rows have values but no name, and are not read.")
        if empty := [name for name, has in zip(names, filled, strict=True) if name and not has]:
            issues.add("info", file.label, f"the rows {some(empty)} hold no values, and are not read.")
        rows += [name for name, wanted in zip(names, filled & is_named, strict=True) if wanted]
        parts.append(values[filled & is_named])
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
        issues.add("info", file.label, f"the columns {some(np.array(columns)[~is_gene])} are not genes, and are not read.")
        columns, values = list(np.array(columns, object)[is_gene]), values[:, is_gene]
    return Matrix(file.label, columns, rows, values.T)
