"""Per-patient numbers computed elsewhere: `features*` files, and DLBCL-Morph's `Cells/`."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lymphlake.ingest.cells import is_missing, words
from lymphlake.ingest.clinical.vocabulary import FIELDS, match
from lymphlake.ingest.folder import CohortFolder, named, table_stem, visible
from lymphlake.ingest.issues import Issues, Reading, Refused, some
from lymphlake.ingest.morph_cells import MORPH_UNITS, measure_cell_masks, read_cell_shapes
from lymphlake.ingest.sheet import Sheet, read_sheet
from lymphlake.ingest.text import TableFile

RESERVED_SETS = re.compile(
    r"(clinical|ipi|expression|mutations)(_.*)?|.*_measured|baseline|tiles|score|stacked|log_expression"
)
OUTCOME_FIELDS = ("response", "rr_recorded", "progressed", "cause_of_death")
UNIT_SUFFIX = {"um": "µm", "um2": "µm²", "mm2": "mm²", "deg": "deg", "px": "px", "percent": "%"}


def feature_files(folder: CohortFolder) -> list[Path]:
    """`cell_shapes.csv` stands in for a missing geometry file, and the masks in `Cells/` for a missing
    `cell_shapes.csv`.
    """
    files = folder.tables("features")
    if any(_set_name(file) == "geometry" for file in files):
        return files
    shapes = [*folder.under("cells", "cell_shapes.*"), *named(folder.root, "cell_shapes.*")]
    masks = [cells for cells in named(folder.root, "cells") if any(path.is_dir() for path in visible(cells))]
    return files + (shapes or masks)[:1]


def _set_name(file: Path) -> str:
    return words(table_stem(file)).removeprefix("features").strip().replace(" ", "_") or "features"


def _unit(feature: str) -> str | None:
    base = re.sub(r"_(mean|std|sd)$", "", feature)
    return MORPH_UNITS.get(base) or UNIT_SUFFIX.get(base.rpartition("_")[2])


def _id_column(sheet: Sheet) -> str:
    return sheet.find(*FIELDS["patient_id"].names, *FIELDS["sample_id"].names) or sheet.cells.columns[0]


def _is_outcome(header: str) -> bool:
    found = match(header)
    return found is not None and (
        FIELDS[found.field].kind in ("time", "event", "date") or found.field in OUTCOME_FIELDS
    )


def _wide_features(sheet: Sheet, issues: Issues) -> pd.DataFrame:
    id_column = _id_column(sheet)
    for row in sheet.cells.index[sheet.cells[id_column] == ""]:
        issues.add("warning", sheet.file, "has no patient id, and is not read.", row)
    sheet.cells = sheet.cells[sheet.cells[id_column] != ""]
    ids = sheet.cells[id_column]
    if (repeated := ids.duplicated()).any():
        message = f"the patients {some(ids[repeated].unique())} have duplicate rows. Give one row a patient."
        raise Refused(sheet.file, message, row=repeated.idxmax(), column=id_column)
    columns = {}
    for header in sheet.cells.columns.drop(id_column):
        numbers, present = sheet.numbers(header), ~sheet.cells[header].map(is_missing).astype(bool)
        if _is_outcome(header):
            issues.add(
                "warning", sheet.file, "is named like an outcome, so it is not taken as a feature.", column=header
            )
        elif numbers.notna().sum() <= present.sum() / 2 or re.fullmatch(r"column \d+|Unnamed: \d+", header):
            issues.add(
                "warning", sheet.file, "has no name or no numbers, so it is not taken as a feature.", column=header
            )
        else:
            columns[header] = sheet.strict_numbers(header)
    if not columns:
        raise Refused(sheet.file, "has no column of numbers.")
    return pd.DataFrame(columns).set_axis(ids)


def read_features(folder: CohortFolder, files: Sequence[Path], issues: Issues) -> dict[str, pd.DataFrame]:
    [path], config = files, folder.config.features
    label, is_cells = folder.label(path), path.is_dir() or table_stem(path).lower() == "cell_shapes"
    name = "geometry" if is_cells else _set_name(path)
    if RESERVED_SETS.fullmatch(name):
        raise Refused(
            label, f"would be the feature set {name}, and that name is taken by a built-in model. Rename the file."
        )
    if rivals := [
        folder.label(other) for other in folder.tables("features") if other != path and _set_name(other) == name
    ]:
        raise Refused(label, f"and {some(rivals)} would both be the feature set {name}. Remove or rename one.")
    file = TableFile(path, label, config.sheet)
    if is_cells:
        wide = (
            measure_cell_masks(path, folder, issues)
            if path.is_dir()
            else read_cell_shapes(file, config.decimal, issues)
        )
    else:
        wide = _wide_features(read_sheet(file, issues, decimal=config.decimal), issues)
    issues.readings.append(
        Reading(label, "", "features", f"the set {name}: {wide.shape[1]} features of {len(wide)} patients")
    )
    long = wide.rename_axis("patient_id").melt(var_name="feature", ignore_index=False).reset_index()
    return {
        "supplied_features": long.assign(feature_set=name, unit=long.feature.map({f: _unit(f) for f in wide.columns}))
    }
