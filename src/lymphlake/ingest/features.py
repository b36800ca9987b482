"""Per-patient numbers computed elsewhere: `features*` files, and DLBCL-Morph's `Cells/`."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.ndimage import binary_fill_holes

from lymphlake.imaging.shapes import measure
from lymphlake.ingest.cells import is_missing, words
from lymphlake.ingest.clinical.vocabulary import FIELDS, match
from lymphlake.ingest.folder import CohortFolder, named, table_stem, visible, walk
from lymphlake.ingest.issues import Issues, Reading, Refused, some
from lymphlake.ingest.sheet import Sheet, read_sheet
from lymphlake.ingest.text import TableFile

RESERVED_SETS = re.compile(r"(clinical|ipi|expression|mutations)(_.*)?|.*_measured|baseline|tiles|score|stacked|log_expression")
OUTCOME_FIELDS = ("response", "rr_recorded", "progressed", "cause_of_death")
UNIT_SUFFIX = {"um": "µm", "um2": "µm²", "mm2": "mm²", "deg": "deg", "px": "px", "percent": "%"}
MAX_MASK_BYTES = 16 << 20

# DLBCL-Morph's name for each of its 22 features, ours, and its unit there.
MORPH_FEATURES = (
    ("rotate_angle", "rotate_angle_deg", "deg"),
    ("shortAxis", "short_axis_um", "px"),
    ("longAxis", "long_axis_um", "px"),
    ("ellip_perimt", "ellipse_perimeter_um", "px"),
    ("ellip_area", "ellipse_area_um2", "px²"),
    ("hull_area", "hull_area_um2", "px²"),
    ("minDiameter", "min_feret_um", "px"),
    ("maxDiameter", "max_feret_um", "px"),
    ("minAngle", "min_feret_angle_deg", "deg"),
    ("maxAngle", "max_feret_angle_deg", "deg"),
    *((name, name, None) for name in ("esf", "csf", "sf1", "sf2", "convexity")),
    ("elogation", "elongation", None),
    *((f"rectCenter_{axis}", f"rect_center_{axis}_um", "px") for axis in "xy"),
    *((f"rect_{side}", f"rect_{side}_um", "px") for side in ("width", "height")),
    *((f"ellip_centroid_{axis}", f"ellipse_center_{axis}_um", "px") for axis in "xy"),
)
MORPH_UNITS = {name: unit for name, _, unit in MORPH_FEATURES}


def feature_files(folder: CohortFolder) -> list[Path]:
    """`cell_shapes.csv` stands in for a missing geometry file, and the masks in `Cells/` for a missing `cell_shapes.csv`."""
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
    return found is not None and (FIELDS[found.field].kind in ("time", "event", "date") or found.field in OUTCOME_FIELDS)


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
            issues.add("warning", sheet.file, "is named like an outcome, so it is not taken as a feature.", column=header)
        elif numbers.notna().sum() <= present.sum() / 2 or re.fullmatch(r"column \d+|Unnamed: \d+", header):
            issues.add("warning", sheet.file, "has no name or no numbers, so it is not taken as a feature.", column=header)
        else:
            columns[header] = sheet.strict_numbers(header)
    if not columns:
        raise Refused(sheet.file, "has no column of numbers.")
    return pd.DataFrame(columns).set_axis(ids)


def _per_patient(cells: pd.DataFrame, patients: pd.Series) -> pd.DataFrame:
    wide = cells.groupby(patients.to_numpy()).agg(["mean", "std"])
    return wide.set_axis(["_".join(pair) for pair in wide.columns], axis=1)


def _cell_shapes(sheet: Sheet) -> pd.DataFrame:
    cells = pd.DataFrame({name: sheet.strict_numbers(sheet.need(name)) for name in MORPH_UNITS})
    return _per_patient(cells, sheet.cells[sheet.need("patient_id")])


def _largest_piece(path: Path) -> np.ndarray | None:
    try:
        mask = np.load(path, allow_pickle=False) if path.stat().st_size <= MAX_MASK_BYTES else None
    except (ValueError, EOFError):
        return None
    if mask is None or mask.ndim != 2 or not mask.any():
        return None
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(binary_fill_holes(mask).astype(np.uint8))
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height, _ = stats[largest]
    return pieces[top : top + height, left : left + width] == largest


def _cell_masks(cells: Path, folder: CohortFolder, issues: Issues) -> pd.DataFrame:
    """Measured in pixels and under DLBCL-Morph's names, so that the result stands in for its `cell_shapes.csv`."""
    parts = []
    for patient in filter(Path.is_dir, visible(cells)):
        masks = []
        for path in (path for path in walk(patient) if path.suffix.lower() == ".npy"):
            if (mask := _largest_piece(path)) is None:
                issues.add("warning", folder.label(path), "is not a two-dimensional mask of a nucleus, and is not measured.")
            else:
                masks.append(mask)
        if masks:
            strip = np.zeros((sum(map(len, masks)), max(mask.shape[1] for mask in masks)), np.int32)
            for number, (mask, top) in enumerate(zip(masks, np.cumsum([0, *map(len, masks)]), strict=False), start=1):
                strip[top : top + len(mask), : mask.shape[1]] = number * mask
            measured = measure(strip, mpp=1)[0]
            shapes = pd.DataFrame({theirs: measured[ours] for theirs, ours, _ in MORPH_FEATURES})
            parts.append(_per_patient(shapes, pd.Series(patient.name, shapes.index)))
    if not parts:
        raise Refused(folder.label(cells), "holds no masks as <patient>/<patch>/<cell>.npy.")
    return pd.concat(parts)


def read_features(folder: CohortFolder, files: Sequence[Path], issues: Issues) -> dict[str, pd.DataFrame]:
    [path], config = files, folder.config.features
    label, is_cells = folder.label(path), path.is_dir() or table_stem(path).lower() == "cell_shapes"
    name = "geometry" if is_cells else _set_name(path)
    if RESERVED_SETS.fullmatch(name):
        raise Refused(label, f"would be the feature set {name}, and that name is taken by a built-in model. Rename the file.")
    if rivals := [folder.label(other) for other in folder.tables("features") if other != path and _set_name(other) == name]:
        raise Refused(label, f"and {some(rivals)} would both be the feature set {name}. Remove or rename one.")
    if path.is_dir():
        wide = _cell_masks(path, folder, issues)
    else:
        sheet = read_sheet(TableFile(path, label, config.sheet), issues, decimal=config.decimal)
        wide = _cell_shapes(sheet) if is_cells else _wide_features(sheet, issues)
    issues.readings.append(Reading(label, "", "features", f"the set {name}: {wide.shape[1]} features of {len(wide)} patients"))
    long = wide.rename_axis("patient_id").melt(var_name="feature", ignore_index=False).reset_index()
    return {"supplied_features": long.assign(feature_set=name, unit=long.feature.map({f: _unit(f) for f in wide.columns}))}
