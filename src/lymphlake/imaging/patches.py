"""DLBCL-Morph's `Patches/<stain>/<patient>/` folders, read as slides."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from lymphlake.errors import Refusal
from lymphlake.imaging.slide import Slide

PATCH_PX = 224
PITCH_PX = 256
"""Patches are laid out with glass between them, so that no nucleus can span two. Four fit a tile exactly."""


class _Mosaic(openslide.AbstractSlide):
    level_count, level_downsamples = 1, (1.0,)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.files = sorted(file for file in folder.iterdir() if file.suffix.lower() == ".png" and file.name[0] != ".")
        self.columns = math.ceil(math.sqrt(len(self.files)))

    @classmethod
    def detect_format(cls, filename: object) -> None:
        return None

    def close(self) -> None:
        """No file stays open between reads."""

    @property
    def level_dimensions(self) -> tuple[tuple[int, int], ...]:
        return ((PITCH_PX * self.columns, PITCH_PX * math.ceil(len(self.files) / self.columns)),)

    @property
    def properties(self) -> dict[str, str]:
        return {openslide.PROPERTY_NAME_VENDOR: "patches"}

    @property
    def associated_images(self) -> dict[str, Image.Image]:
        return {}

    def get_best_level_for_downsample(self, downsample: float) -> int:
        return 0

    def set_cache(self, cache: object) -> None:
        """Nothing is cached."""

    def read_region(self, location: tuple[int, int], level: int, size: tuple[int, int]) -> Image.Image:
        out = Image.new("RGBA", size, "white")
        spans = (range(max(at, 0) // PITCH_PX, (at + n) // PITCH_PX + 1) for at, n in zip(location, size, strict=True))
        for column, row in product(*spans):
            if column < self.columns and (index := row * self.columns + column) < len(self.files):
                with Image.open(self.files[index]) as patch:
                    if patch.size != (PATCH_PX, PATCH_PX):
                        raise Refusal(f"{self.files[index].name} is not {PATCH_PX} px square. Move it to slides/.")
                    out.paste(patch.convert("RGB"), (column * PITCH_PX - location[0], row * PITCH_PX - location[1]))
        return out


class PatchFolder(Slide):
    def _opened(self, path: Path) -> openslide.AbstractSlide:
        return _Mosaic(path)

    def at_edge(self, bounds: np.ndarray) -> np.ndarray:
        local = bounds - np.tile((bounds[:, :2] + bounds[:, 2:]) / 2 // PITCH_PX * PITCH_PX, 2)
        return (local[:, :2] < 0.5).any(axis=1) | (local[:, 2:] > PATCH_PX - 0.5).any(axis=1)


def open_slide(path: Path, mpp: float | None = None, fallback_mpp: float | None = None) -> Slide:
    return (PatchFolder if path.is_dir() else Slide)(path, mpp, fallback_mpp)
