"""The tissue mask that every stage shares."""

from dataclasses import dataclass

import cv2
import numpy as np

from lymphlake.imaging.slide import Box, Slide, Unreadable
from lymphlake.imaging.stain import OPTICAL_DENSITY

FINEST_MPP = 4.0
MAX_SIDE = 4096
USUAL_GLASS = np.array([246] * 3)
MIN_DENSITY = 0.05
"""How much denser than the glass tissue is, in its densest channel."""


@dataclass
class Tissue:
    mask: np.ndarray
    shrink: int
    """Level-0 pixels to each pixel of the mask."""

    def area_mm2(self, mpp: float) -> float:
        return np.count_nonzero(self.mask) * (self.shrink * mpp / 1000) ** 2

    def points(self, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Level-0 x and y of the centre of each tissue pixel whose centre is in `box`."""
        left, top, right, bottom = (max(0, int(np.ceil(at / self.shrink - 0.5))) for at in box.bounds)
        rows, columns = np.nonzero(self.mask[top:bottom, left:right])
        return (columns + left + 0.5) * self.shrink, (rows + top + 0.5) * self.shrink

    def to_png(self) -> bytes:
        return cv2.imencode(".png", self.mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()

    @classmethod
    def from_png(cls, png: bytes, slide: Slide) -> Tissue:
        return cls(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE), mask_shrink(slide))


def mask_shrink(slide: Slide) -> int:
    return max(1, round(FINEST_MPP / slide.mpp), -(-max(slide.box[2:]) // MAX_SIDE))


def glass_colour(rgb: np.ndarray) -> np.ndarray | None:
    """Glass is bright, grey and smooth. Pure white is left out: it is where the scanner did not look."""
    roughness = cv2.morphologyEx(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    darkest, brightest = cv2.min(cv2.min(rgb[..., 0], rgb[..., 1]), rgb[..., 2]), rgb.max(axis=2)
    glass = (darkest > 180) & (darkest < 253) & (brightest - darkest < 30) & (roughness <= 6)
    return np.quantile(rgb[glass][::7], 0.6, axis=0).astype(int) if glass.mean() > 0.02 else None


def tissue_mask(rgb: np.ndarray) -> np.ndarray:
    """Where an overview is denser than its own glass, however yellowed that is. Black margins are not tissue."""
    grey, square = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.ones((3, 3), np.uint8)
    glass = USUAL_GLASS if (seen := glass_colour(rgb)) is None else seen
    is_dense = (OPTICAL_DENSITY[:, None, None] - OPTICAL_DENSITY[glass] > MIN_DENSITY).astype(np.uint8)
    dense = cv2.transform(cv2.LUT(rgb, is_dense), np.ones((1, 3))) > 0
    black = cv2.dilate(cv2.morphologyEx((grey < 8).astype(np.uint8), cv2.MORPH_OPEN, square), np.ones((5, 5), np.uint8))
    return cv2.morphologyEx((dense & (black == 0)).astype(np.uint8), cv2.MORPH_CLOSE, square) * 255


def find_tissue(slide: Slide) -> tuple[Tissue, Unreadable | None]:
    """The mask, and any damage that was met in reading the slide."""
    rgb, damage = slide.overview(mask_shrink(slide))
    return Tissue(tissue_mask(rgb), mask_shrink(slide)), damage
