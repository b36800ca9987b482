"""The sample characteristics of a GEO series matrix, as a table."""

from itertools import takewhile

import pandas as pd

from lymphlake.ingest.cells import Notation
from lymphlake.ingest.issues import Refused
from lymphlake.ingest.sheet import Sheet
from lymphlake.ingest.text import TableFile


def is_series_matrix(file: TableFile) -> bool:
    return next(filter(None, file.rows()), [""])[0].startswith("!Series")


def read_characteristics(file: TableFile) -> Sheet:
    """Rows are numbered by sample. A cell names its own characteristic, since GEO does not keep them in line."""
    lines = list(takewhile(lambda row: row[:1] != ["!series_matrix_table_begin"], file.rows()))
    samples = [{"geo_accession": name} for row in lines if row[:1] == ["!Sample_geo_accession"] for name in row[1:]]
    if not samples:
        raise Refused(file.label, "has no !Sample_geo_accession line. Download the series matrix again.")
    for row in lines:
        if row and row[0].startswith("!Sample_characteristics"):
            for sample, cell in zip(samples, row[1:], strict=False):
                name, _, value = cell.removeprefix("Clinical info:").partition(":")
                if name.strip():
                    sample[name.strip()] = value.strip()
    cells = pd.DataFrame(samples, index=range(1, len(samples) + 1)).fillna("")
    return Sheet(file.label, cells, Notation())
