"""Writing synthetic slides."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile

from lymphlake.imaging.phantom import Style, render

MPP = 0.25
GLASS = 244
CORE_PX, PITCH_PX, COLUMNS = 400, 512, 10


def write_pyramid(path: Path, rgb: np.ndarray, mpp: float | None = MPP, description: str = "Synthetic tissue") -> None:
    """A tiled TIFF that OpenSlide reads, with each level a quarter the size of the one before."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as tiff:
        for level in range(1 + (max(rgb.shape) > 1024) + (max(rgb.shape) > 4096)):
            rgb = cv2.resize(rgb, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) if level else rgb
            scale: dict = {"resolution": (1e4 / mpp / 4**level,) * 2, "resolutionunit": "CENTIMETER"} if mpp else {}
            tiff.write(
                rgb,
                tile=(256, 256),
                compression="jpeg",
                compressionargs={"level": 90},
                subfiletype=int(level > 0),
                description=description,
                metadata=None,
                **scale,
            )


def write_array(path: Path, cores: Sequence[tuple[str, float]], rng: np.random.Generator) -> pd.DataFrame:
    """A tissue microarray of (patient, mean area of tumour nuclei in µm²). Returns each core's place on it."""
    rgb, rows = np.full((-(-len(cores) // COLUMNS) * PITCH_PX, COLUMNS * PITCH_PX, 3), GLASS, np.uint8), []
    disc = (
        cv2.circle(
            np.zeros((CORE_PX, CORE_PX), np.uint8), (CORE_PX // 2, CORE_PX // 2), CORE_PX // 2 - 1, 1, cv2.FILLED
        )
        > 0
    )
    for number, (patient, area_um2) in enumerate(cores):
        row, col = divmod(number, COLUMNS)
        x, y = (at * PITCH_PX + (PITCH_PX - CORE_PX) // 2 for at in (col, row))
        rgb[y : y + CORE_PX, x : x + CORE_PX][disc] = render(disc.shape, Style(tumour_area_um2=area_um2), rng).rgb[disc]
        rows.append((patient, path.stem, row, col, "HE", x, y, x + CORE_PX, y + CORE_PX))
    write_pyramid(path, rgb)
    return pd.DataFrame(rows, columns=["patient_id", "tma_id", "row", "col", "stain", "xs", "ys", "xe", "ye"])
