"""A cohort's expression files as one long table, sorted by gene."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from lymphlake.errors import Refusal
from lymphlake.ingest.cells import words
from lymphlake.ingest.expression.quantifiers import gdc_sample_names, quantifier_of, read_quantified
from lymphlake.ingest.folder import CohortFolder
from lymphlake.ingest.genes import GeneNames
from lymphlake.ingest.issues import Issues, Reading, Refused, some
from lymphlake.ingest.large_table import MAX_LARGE_BYTES
from lymphlake.ingest.matrix import Matrix, read_matrix
from lymphlake.ingest.samples import describe_samples
from lymphlake.ingest.text import TableFile

LARGEST_LOG2 = 30
VALUES_PER_BLOCK = 250_000
UNIT_IN_NAME = {"log2": r"log2|\blog\b|\bvst\b|\brma\b", "fpkm": "[fr]pkm", "tpm": "tpm", "counts": r"counts?\b"}


def _unit(matrix: Matrix, stated: str | None, issues: Issues) -> str:
    """From the format, cohort.yaml or the file's name, checked against the values; else from the values alone."""
    low, high = np.fmin.reduce(matrix.values, axis=None), np.fmax.reduce(matrix.values, axis=None)
    named = next(
        (unit for unit, pattern in UNIT_IN_NAME.items() if re.search(pattern, words(Path(matrix.file).name))), None
    )
    if unit := matrix.unit or stated or named:
        if high > LARGEST_LOG2 if unit == "log2" else low < 0:
            message = (
                f"its values run from {low:g} to {high:g}, so they are not {unit}. Set expression: "
                f"{{unit: ...}} in cohort.yaml."
            )
            raise Refused(matrix.file, message)
        return unit
    first = matrix.values[:, 0]
    unit = "log2" if high <= LARGEST_LOG2 else "counts" if not np.nansum(first % 1) else "linear"
    unit = "tpm" if unit != "log2" and abs(np.nansum(first) / 1e6 - 1) < 0.01 else unit
    message = (
        f"states no unit, and its values look {unit}. To be sure, add to cohort.yaml:  expression: "
        f"{{unit: fpkm}}   (or tpm, counts, log2)"
    )
    issues.add("warning", matrix.file, message)
    return unit


def _row_of_each_gene(matrix: Matrix, genes: GeneNames, issues: Issues) -> pd.Series:
    """A gene on several rows gets, in each sample, the highest of their values: a rule that holds in any unit."""
    rows = pd.Series(range(len(matrix.genes)), genes.resolve(matrix.genes, matrix.file, issues))
    repeats, first = rows[rows.index.duplicated()], rows[~rows.index.duplicated()]
    if len(repeats):
        listed = repeats.index.unique()
        message = (
            f"{len(listed):,} genes have duplicate rows, and take the highest value in each sample: {some(listed, 20)}."
        )
        issues.add("warning", matrix.file, message)
        for kept, other in zip(first[repeats.index], repeats, strict=True):
            matrix.values[kept] = np.fmax(matrix.values[kept], matrix.values[other])
    return first


def _long(matrices: Sequence[Matrix], rows: Sequence[pd.Series], unit: str) -> Iterator[pa.Table]:
    genes = pd.Index(sorted(set().union(*(row.index for row in rows))))
    samples = pa.array([sample for matrix in matrices for sample in matrix.samples])
    positions = [row.reindex(genes, fill_value=-1).to_numpy() for row in rows]
    step = max(1, VALUES_PER_BLOCK // len(samples))
    for start in range(0, len(genes), step):
        wanted = [position[start : start + step] for position in positions]
        block = np.hstack(
            [np.where(at[:, None] < 0, np.nan, m.values[at]) for m, at in zip(matrices, wanted, strict=True)]
        )
        known = ~np.isnan(block)
        gene, sample = (at.astype(np.int32) for at in np.nonzero(known))
        columns = {
            "gene": pa.DictionaryArray.from_arrays(gene, pa.array(genes[start : start + step])),
            "sample_id": pa.DictionaryArray.from_arrays(sample, samples),
            "value": block[known],
            "unit": pa.DictionaryArray.from_arrays(np.zeros_like(gene), [unit]),
        }
        yield pa.table(columns)


def read_expression(folder: CohortFolder, files: Sequence[Path], issues: Issues) -> dict:
    config, genes = folder.config.expression, GeneNames.of(folder)
    tables = [TableFile(file, folder.label(file), config.sheet, MAX_LARGE_BYTES) for file in files]
    sheets = [table for table in tables if "sample_sheet" in table.path.name.lower()]
    names = {file: sample for sheet in sheets for file, sample in gdc_sample_names(sheet, issues).items()}
    matrices, rows, units = [], [], {}
    for table in tables:
        if table in sheets or re.search(r"isoforms\.|^manifest\.txt$|^annotations\.txt$", table.path.name.lower()):
            continue
        tool = quantifier_of(table)
        matrix = (
            read_quantified(table, tool, config.unit, names, issues) if tool else read_matrix(table, config, issues)
        )
        if not matrix.values.size:
            raise Refused(table.label, "holds no values.")
        units[table.label] = _unit(matrix, config.unit, issues)
        matrices.append(matrix)
        rows.append(_row_of_each_gene(matrix, genes, issues))
        shape = f"{len(rows[-1]):,} genes by {len(matrix.samples):,} samples, {units[table.label]}"
        issues.readings.append(Reading(table.label, "", "expression", f"{tool or 'matrix'}: {shape}"))
    if len(set(units.values())) != 1:
        listed = some(f"{Path(file).name} ({unit})" for file, unit in units.items())
        raise Refusal(
            f"the expression files need one unit: {listed}. Choose with expression: {{file: ...}} in cohort.yaml."
        )
    counts = Counter(sample for matrix in matrices for sample in matrix.samples)
    if repeated := [sample for sample, count in counts.items() if count > 1]:
        message = (
            f"the samples {some(repeated)} occur more than once. Keep one of each, or choose with expression: "
            f"{{file: ...}} in cohort.yaml."
        )
        raise Refused(next(m.file for m in reversed(matrices) if repeated[0] in m.samples), message)
    samples = describe_samples({sample: m.file for m in matrices for sample in m.samples}, "expression", config)
    return {"expression": _long(matrices, rows, units[matrices[0].file]), "samples": samples}
