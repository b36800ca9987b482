"""Writing synthetic slides."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import tifffile

MPP = 0.25
GLASS = 244
CORE_PX, PITCH_PX = 352, 512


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


def array_of(cores: Mapping[tuple[int, int], np.ndarray], pitch: int = PITCH_PX) -> np.ndarray:
    """A tissue microarray: a disc of each square of tissue, in the middle of its row and column."""
    rows, columns = np.max(list(cores), axis=0) + 1
    rgb, side = np.full((rows * pitch, columns * pitch, 3), GLASS, np.uint8), len(next(iter(cores.values())))
    disc = cv2.circle(np.zeros((side, side), np.uint8), (side // 2, side // 2), side // 2 - 1, 1, cv2.FILLED)
    for place, tissue in cores.items():
        y, x = np.array(place) * pitch + (pitch - side) // 2
        np.copyto(rgb[y : y + side, x : x + side], tissue, where=disc[..., None] > 0)
    return rgb
