"""DLBCL-Morph's `Cells/`: its table of shapes, or else its masks, as each patient's means and SDs."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.ndimage import binary_fill_holes

from lymphlake.imaging.shapes import measure
from lymphlake.ingest.cells import squashed
from lymphlake.ingest.folder import CohortFolder, visible, walk
from lymphlake.ingest.issues import Issues, Refused, some
from lymphlake.ingest.large_table import MAX_LARGE_BYTES, LargeTable
from lymphlake.ingest.text import TableFile
from lymphlake.lake.spreadsheets import unguarded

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


def _per_patient(cells: pd.DataFrame, patients: pd.Series) -> pd.DataFrame:
    wide = cells.groupby(patients.to_numpy()).agg(["mean", "std"])
    return wide.set_axis(["_".join(pair) for pair in wide.columns], axis=1)


def read_cell_shapes(file: TableFile, decimal: str | None, issues: Issues) -> pd.DataFrame:
    table = LargeTable(replace(file, max_bytes=MAX_LARGE_BYTES), decimal, issues)
    places = {squashed(name): at for at, name in enumerate(table.header)}
    if lacking := [name for name in ("patient_id", *MORPH_UNITS) if squashed(name) not in places]:
        raise Refused(file.label, f"is not DLBCL-Morph's cell_shapes.csv: it has no column {some(lacking)}.")
    patients, parts = [], []
    for block in table.blocks():
        patients += (names := [unguarded((name or "").strip()) for name in block[places["patientid"]].to_pylist()])
        parts.append(table.numbers(block, [places[squashed(name)] for name in MORPH_UNITS], names))
    cells = pd.DataFrame(np.vstack(parts), columns=list(MORPH_UNITS)).replace([np.inf, -np.inf], np.nan)
    return _per_patient(cells, pd.Series(patients).replace("", None))


def _largest_piece(path: Path) -> np.ndarray | None:
    try:
        mask = np.load(path, allow_pickle=False) if path.stat().st_size <= MAX_MASK_BYTES else None
    except ValueError, EOFError:
        return None
    if mask is None or mask.ndim != 2 or not mask.any():
        return None
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(binary_fill_holes(mask).astype(np.uint8))
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height, _ = stats[largest]
    return pieces[top : top + height, left : left + width] == largest


def measure_cell_masks(cells: Path, folder: CohortFolder, issues: Issues) -> pd.DataFrame:
    """Measured in pixels and under DLBCL-Morph's names, so that the result stands in for its `cell_shapes.csv`."""
    parts = []
    for patient in filter(Path.is_dir, visible(cells)):
        masks = []
        for path in (path for path in walk(patient) if path.suffix.lower() == ".npy"):
            if (mask := _largest_piece(path)) is None:
                issues.add(
                    "warning", folder.label(path), "is not a two-dimensional mask of a nucleus, and is not measured."
                )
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
