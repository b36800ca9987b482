"""The map of a tissue microarray: which patient's core is where."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lymphlake.ingest.cells import squashed
from lymphlake.ingest.clinical.vocabulary import FIELDS
from lymphlake.ingest.folder import CohortFolder, table_stem
from lymphlake.ingest.issues import Issues, Reading, Refused
from lymphlake.ingest.sheet import read_sheet
from lymphlake.ingest.text import TableFile


def read_core_map(folder: CohortFolder, files: Sequence[Path], issues: Issues) -> dict[str, pd.DataFrame]:
    """One row a core. With no `tma_id` column, the array is named by the file: `cores_TA1.csv` maps TA1."""
    controls, parts = {squashed(name) for name in folder.config.tma.controls}, []
    for path in files:
        sheet = read_sheet(TableFile(path, folder.label(path)), issues)
        array, patients = sheet.find("tma_id", "tma"), sheet.cells[sheet.need(*FIELDS["patient_id"].names)]
        cores = pd.DataFrame(
            {
                "tma_id": sheet.cells[array] if array else table_stem(path)[len("cores") :].strip("_- "),
                "row": sheet.strict_numbers(sheet.need("row")),
                "col": sheet.strict_numbers(sheet.need("col", "column")),
                "patient_id": patients.mask(patients.map(squashed).isin(["", *controls])),
            }
        )
        if (bad := (cores[["row", "col"]] % 1 != 0).any(axis=1)).any():
            raise Refused(sheet.file, "needs a whole number for both row and col.", row=bad.idxmax())
        parts.append(cores.set_index(pd.MultiIndex.from_product([[sheet.file], cores.index])))
        issues.readings.append(
            Reading(sheet.file, "", "core_map", f"{len(cores)} cores on {cores.tma_id.nunique()} arrays")
        )
    cores = pd.concat(parts).drop_duplicates()
    if (twice := cores.duplicated(["tma_id", "row", "col"])).any():
        file, row = twice.idxmax()
        raise Refused(file, "gives a position to a second patient. Keep one row for each position.", row=row)
    return {"tma_cores": cores}
