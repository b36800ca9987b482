"""The demo's tissue microarrays. The first is as a laboratory would bring it; the rest as DLBCL-Morph's come."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lymphlake.demo.slides import CORE_PX, PITCH_PX, array_of, write_pyramid
from lymphlake.imaging.phantom import Style, render, render_ihc

CORES_PER_ARRAY, COLUMNS, BLANK_AT_START = 60, 10, 3
COMPARTMENTS = {"CD10": "ring", "BCL2": "ring", "BCL6": "nucleus", "MUM1": "nucleus", "MYC": "nucleus"}

Cores = Sequence[tuple[str, float]]
"""Each core's patient, and the mean area of its tumour's nuclei in µm²."""


def _annotated(folder: Path, name: str, cores: Cores, rng: np.random.Generator) -> pd.DataFrame:
    places = [divmod(number, COLUMNS) for number in range(len(cores))]
    tissue = [render((CORE_PX, CORE_PX), Style(tumour_area_um2=area), rng).rgb for _, area in cores]
    write_pyramid(folder / "HE" / f"{name}.tif", array_of(dict(zip(places, tissue, strict=True))))
    rows = pd.DataFrame(places, columns=["row", "col"]).assign(
        patient_id=[p for p, _ in cores], tma_id=name, stain="HE"
    )
    xs, ys = (rows[axis] * PITCH_PX + (PITCH_PX - CORE_PX) // 2 for axis in ("col", "row"))
    return rows.assign(xs=xs, ys=ys, xe=xs + CORE_PX, ye=ys + CORE_PX)


def _in_core(instances: np.ndarray) -> np.ndarray:
    """The nuclei that lie mostly within the core's disc, renumbered. A planted percentage is of these."""
    outside = np.hypot(*(np.indices(instances.shape) - CORE_PX // 2)) > CORE_PX // 2
    kept = np.bincount(instances.ravel(), outside.ravel()) < 0.25 * np.bincount(instances.ravel())
    kept[0] = False
    return (np.cumsum(kept, dtype=np.int32) * kept)[instances]


def _six_stains(folder: Path, name: str, cores: Cores, rng: np.random.Generator) -> pd.DataFrame:
    """Scanned upside down and never annotated, with its map typed as a grid. Returns each patient's percent
    positive.
    """
    places = [divmod(number + BLANK_AT_START, COLUMNS) for number in range(len(cores))]
    patients = [patient for patient, _ in cores]
    grid = pd.Series(patients, pd.MultiIndex.from_tuples(places)).unstack()
    grid.rename(index=lambda row: chr(ord("A") + row), columns=lambda col: col + 1).to_csv(folder / f"cores_{name}.csv")
    ids = list(dict.fromkeys(patients))
    percents = pd.DataFrame(
        rng.choice([0, 10, 20, 60, 70, 80, 90], (len(ids), len(COMPARTMENTS))), ids, list(COMPARTMENTS)
    )
    tissue = [render((CORE_PX, CORE_PX), Style(tumour_area_um2=area), rng) for _, area in cores]
    for stain in ("HE", *COMPARTMENTS):
        pixels = [
            own.rgb
            if stain == "HE"
            else render_ihc(_in_core(own.instances), percents[stain][p] / 100, COMPARTMENTS[stain], rng)[0]
            for p, own in zip(patients, tissue, strict=True)
        ]
        scan = array_of(dict(zip(places, pixels, strict=True)))
        write_pyramid(folder / stain / f"{name}.tif", np.ascontiguousarray(scan[::-1, ::-1]))
    return percents


def write_arrays(
    folder: Path, cores: Cores, with_ihc: bool, rng: np.random.Generator, advance: Callable[[float], None]
) -> pd.DataFrame:
    """Returns the columns that a pathologist's reading of the IHC adds to the clinical table."""
    annotated, percents = [], pd.DataFrame()
    for number, start in enumerate(range(0, len(cores), CORES_PER_ARRAY), start=1):
        folder.mkdir(exist_ok=True)
        own, name = cores[start : start + CORES_PER_ARRAY], f"SYN{number}"
        if with_ihc and number == 1:
            percents = _six_stains(folder, name, own, rng)
        else:
            annotated.append(_annotated(folder, name, own, rng))
        advance(len(own))
    if annotated:
        places = pd.concat(annotated)
        places[["patient_id", "tma_id", "row", "col"]].to_csv(folder / "core.csv", index=False)
        places.drop(columns=["row", "col"]).to_csv(folder / "annotations.csv", index=False)
    return percents.add_suffix(" percent")
