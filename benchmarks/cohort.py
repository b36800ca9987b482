"""A synthetic cohort the size of DLBCL-Morph's H&E, and a tenth of it, from files to report; then its exports."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import imagecodecs
import numpy as np
import pandas as pd
import tifffile

from benchmarks.common import COMMAND, command, step_seconds, watched
from lymphlake.demo.patients import draw_patients
from lymphlake.lake.store import Lake
from tests.support import on_glass, tissue, value, write

PATIENTS, ARRAYS, COLUMNS, PITCH, TILE, SHRINKS = 209, 7, 10, 4096, 256, (1, 4, 16)
AREAS_UM2 = (28, 34, 42, 52)


def encoded(rgb):
    """One place of an array, as JPEG tiles at each level. Scans are put together from these, which is quick."""
    levels = (cv2.resize(rgb, [PITCH // shrink] * 2, interpolation=cv2.INTER_AREA) for shrink in SHRINKS)
    return [
        [
            [
                imagecodecs.jpeg8_encode(np.ascontiguousarray(tile), level=80)
                for tile in np.split(row, len(level) // TILE, 1)
            ]
            for row in np.split(level, len(level) // TILE)
        ]
        for level in levels
    ]


def write_scan(path, places):
    """`places` is a grid of `encoded` places."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for level, shrink in enumerate(SHRINKS):
            tiles = (
                t for row in places for y in range(PITCH // shrink // TILE) for place in row for t in place[level][y]
            )
            shape, scale = (len(places) * PITCH // shrink, len(places[0]) * PITCH // shrink, 3), (4e4 / shrink,) * 2
            options = {"tile": (TILE, TILE), "compression": "jpeg", "subfiletype": int(level > 0), "metadata": None}
            tiff.write(tiles, shape=shape, dtype=np.uint8, resolution=scale, resolutionunit="CENTIMETER", **options)


def kinds_of_core():
    squares = (np.tile(tissue(640, 640, tumour_area_um2=area, crowding=4).rgb, (4, 4, 1)) for area in AREAS_UM2)
    return [encoded(on_glass(square, PITCH, PITCH, 768, 768)) for square in squares], encoded(
        np.full((PITCH, PITCH, 3), 243, np.uint8)
    )


def write_cohort(folder, mm2):
    clinical, traits = draw_patients("SYN-", PATIENTS, True, np.random.default_rng(0))
    cores = pd.qcut(traits.nuclear_size, len(AREAS_UM2), labels=False).repeat(2).reset_index(name="kind")
    array, number = np.divmod(cores.index, -(-len(cores) // ARRAYS))
    cores = cores.assign(tma_id=[f"TA{n}" for n in array], row=number // COLUMNS, col=number % COLUMNS, stain="HE")
    side, (kinds, glass) = round(np.sqrt(mm2 / len(cores)) * 4000), kinds_of_core()
    cores = cores.assign(xs=cores.col * PITCH + 800, ys=cores.row * PITCH + 800).eval(
        f"xe = xs + {side}\nye = ys + {side}"
    )
    for name, own in cores.groupby("tma_id"):
        grid = own.pivot(index="row", columns="col", values="kind").to_numpy()
        write_scan(
            folder / f"TMA/HE/{name}.tif", [[glass if np.isnan(k) else kinds[int(k)] for k in row] for row in grid]
        )
    maps = {
        "TMA/core.csv": cores[["patient_id", "tma_id", "row", "col"]],
        "TMA/annotations.csv": cores.drop(columns="kind"),
    }
    write(folder, maps | {"clinical.csv": clinical.reset_index(), "cohort.yaml": {"synthetic": True}})


def timed_command(*arguments):
    seconds, memory, _ = watched(lambda: command(COMMAND, *arguments), sum)
    return f"{seconds:.1f} s, {memory:.1f} GB"


def measure(folder, mm2):
    write_cohort(folder / "c", mm2)
    lake = Lake(folder / "lake")
    print(f"{mm2} mm²: `run` {timed_command('run', folder / 'c', '--lake', lake.root)}", end=", ")
    print(f"{value(lake, 'select count(*) from nuclei'):,} nuclei")
    print("  " + ", ".join(f"{step} {seconds:.1f}" for step, seconds in step_seconds(lake).items() if seconds >= 0.5))
    for name in ("status", "verify", "gc"):
        print(f"  {name}: {timed_command(name, '--lake', lake.root)}")
    print(f"  check: {timed_command('check', folder / 'c')}")
    for words in (["report"], ["export", "geojson"], ["export", "hdf5"], ["export", "tables"]):
        print(
            f"  {' '.join(words)}: {timed_command(*words, '--out', folder / words[-1], '--lake', lake.root)}",
            flush=True,
        )


def dearray(folder):
    kinds, glass = kinds_of_core()
    write_scan(folder / "wide.tif", [[glass if r + c < 3 else kinds[c % 4] for c in range(25)] for r in range(18)])
    seconds = timed_command("dearray", folder / "wide.tif", "--out", folder / "cores.csv")
    print(
        f"dearray, {25 * PITCH:,} by {18 * PITCH:,} px: {seconds}; "
        f"{len(pd.read_csv(folder / 'cores.csv'))} of 444 cores",
        flush=True,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        dearray(Path(name))
    for mm2 in map(float, sys.argv[1:] or (15.8, 158)):
        with TemporaryDirectory() as name:
            measure(Path(name), mm2)
