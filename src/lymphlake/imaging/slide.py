"""Reading any part of a slide at any resolution, without holding the slide in memory."""

import math
import re
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
import openslide
from PIL import Image

from lymphlake.errors import Refusal

PLAUSIBLE_MPP = (0.05, 20.0)
"""Outside this range a stated resolution is a screen's or a printer's, such as 72 dpi."""
MAX_UNTILED_PIXELS = 150_000_000
READ_SIDE = 4096
VENDOR_MPP = re.compile(
    r"""(?:\bMPP|PhysicalSizeX|MicronsPerPixel|PixelSizeMicrons)\s*[=:>]\s*["']?(\d*\.?\d+)""", re.I
)
MPP_MEND = "Give it in µm per pixel, as slides: {mpp: 0.25} in cohort.yaml or --mpp on the command line."


class Box(NamedTuple):
    """In level-0 pixels."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, left: float, top: float, right: float, bottom: float) -> Box:
        x, y = math.floor(left), math.floor(top)
        return cls(x, y, math.ceil(right) - x, math.ceil(bottom) - y)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.x + self.width, self.y + self.height

    def grown(self, margin: int) -> Box:
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def within(self, other: Box) -> Box:
        left, top = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.bounds[2], other.bounds[2]), min(self.bounds[3], other.bounds[3])
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))


class Unreadable(Refusal):
    """Part of a slide is damaged. The rest can still be read."""


def _open(path: Path) -> openslide.AbstractSlide:
    try:
        handle = openslide.open_slide(path)
    except (openslide.OpenSlideError, OSError, Image.DecompressionBombError) as error:
        reason = str(error).replace(str(path), path.name)
        raise Refusal(f"cannot be opened as a slide ({reason}). Copy or export it again.") from error
    if isinstance(handle, openslide.ImageSlide) and math.prod(handle.dimensions) > MAX_UNTILED_PIXELS:
        raise Refusal(f"is not tiled, and has over {MAX_UNTILED_PIXELS:,} pixels. Save it as a tiled, pyramidal TIFF.")
    return handle


def _stated_mpp(handle: openslide.AbstractSlide, path: Path) -> float | None:
    properties = handle.properties
    text = properties.get(openslide.PROPERTY_NAME_COMMENT, "")
    pairs = [(properties.get(openslide.PROPERTY_NAME_MPP_X), properties.get(openslide.PROPERTY_NAME_MPP_Y))]
    if isinstance(handle, openslide.ImageSlide):
        with Image.open(path) as image:
            text = str(getattr(image, "tag_v2", {}).get(270, ""))
            pairs = [tuple(25_400 / float(dpi) if dpi else None for dpi in image.info.get("dpi", (0, 0)))]  # type: ignore[list-item]
    pairs += [(found, found) for found in VENDOR_MPP.findall(text)]
    for x, y in ((float(x), float(y or x)) for x, y in pairs if x):
        if PLAUSIBLE_MPP[0] <= x <= PLAUSIBLE_MPP[1]:
            if abs(x / y - 1) > 0.03:
                raise Refusal(f"has pixels of {x:g} by {y:g} µm, and shapes need square ones. Resample it.")
            return math.sqrt(x * y)
    return None


class Slide:
    """A whole-slide file or a plain image. `mpp` is used in place of the file's, and `fallback_mpp` if it has none."""

    def __init__(self, path: Path, mpp: float | None = None, fallback_mpp: float | None = None) -> None:
        self.path, self._handle = path, self._opened(path)
        self.box = Box(0, 0, *self._handle.dimensions)
        self.vendor = self._handle.properties.get(openslide.PROPERTY_NAME_VENDOR, "image")
        resolution = mpp or _stated_mpp(self._handle, path) or fallback_mpp
        if resolution is None:
            raise Refusal(f"states no usable resolution (mpp). {MPP_MEND}")
        self.mpp = resolution

    def _opened(self, path: Path) -> openslide.AbstractSlide:
        return _open(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._handle.close()

    def at_edge(self, bounds: np.ndarray) -> np.ndarray:
        """For rows of left, top, right and bottom: whether each reaches the edge of what was scanned."""
        return (bounds[:, :2] < 0.5).any(axis=1) | (bounds[:, 2:] > np.array(self.box[2:]) - 0.5).any(axis=1)

    def _read_level(self, origin: tuple[int, int], level: int, size: tuple[int, int]) -> np.ndarray:
        try:
            rgba = np.asarray(self._handle.read_region(origin, level, size))
        except (openslide.OpenSlideError, OSError) as error:
            self._handle = self._opened(self.path)  # after one error, an OpenSlide handle fails every call
            raise Unreadable(
                f"is damaged near x={origin[0]}, y={origin[1]} ({error}). Copy or scan it again."
            ) from error
        rgb, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
        if alpha.min() < 255:  # what was not scanned is transparent, and must look like glass and not like ink
            rgb = ~cv2.multiply(~rgb, cv2.merge([alpha] * 3), scale=1 / 255)
        return rgb

    def read(self, box: Box, mpp: float) -> np.ndarray:
        """RGB pixels of `box` at `mpp`, white outside the slide."""
        shrink = mpp / self.mpp
        size = max(1, round(box.width / shrink)), max(1, round(box.height / shrink))
        level = self._handle.get_best_level_for_downsample(shrink * 1.03)
        step = self._handle.level_downsamples[level]
        rgb = self._read_level(box[:2], level, (max(1, round(box.width / step)), max(1, round(box.height / step))))
        if rgb.shape[1::-1] == size:
            return rgb
        return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if rgb.shape[1] > 1.5 * size[0] else cv2.INTER_CUBIC)

    def overview(self, shrink: int) -> tuple[np.ndarray, Unreadable | None]:
        """The whole slide at 1/`shrink`, read in pieces, and the damage met on the way. Damaged pieces are white."""
        level_step = self._handle.level_downsamples[self._handle.get_best_level_for_downsample(shrink * 1.03)]
        side = max(1, int(READ_SIDE * level_step / shrink))
        height, width = (math.ceil(n / shrink) for n in (self.box.height, self.box.width))
        out = np.full((height, width, 3), 255, np.uint8)
        pending = [Box(x, y, side, side) for y in range(0, height, side) for x in range(0, width, side)]
        damage, any_read = None, False
        while pending:
            piece = pending.pop().within(Box(0, 0, width, height))
            try:
                pixels = self.read(Box(*(n * shrink for n in piece)), self.mpp * shrink)
                out[piece.y : piece.y + piece.height, piece.x : piece.x + piece.width], any_read = pixels, True
            except Unreadable as error:
                damage, half = error, (max(piece.width, piece.height) + 1) // 2
                if half * shrink >= 64 * level_step:
                    quarters = (Box(piece.x + x, piece.y + y, half, half) for x in (0, half) for y in (0, half))
                    pending += [part for quarter in quarters if min((part := quarter.within(piece))[2:])]
        if damage and not any_read:
            raise damage
        return out, damage
