"""Which tiles can be trusted, and each paper's filter of tiles."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from lymphlake.imaging.stain import OPTICAL_DENSITY

QUALITY_MPP = 1.0
MIN_FOCUS = 0.25
"""Sharp H&E gives 0.4 or more. A Gaussian blur of 1.5 µm, which hides a nucleus's edge, gives about 0.23."""
MAX_PEN_SHARE = 0.05
FOLD_CONTRAST = 1.0
"""A fold is, over 24 µm, as dense as the darkest 1% of pixels in the slide's well-stained tiles."""

PAPER_PATCH_UM = 56.0


class Look(NamedTuple):
    focus: float
    pen_share: float
    dark_od: float
    broad_od: float
    saturated_share: float


def _solid(mask: np.ndarray, side: int) -> np.ndarray:
    """The parts of `mask` that are at least `side` pixels wide."""
    kernel = np.ones((side, side), np.uint8)
    return cv2.morphologyEx(
        mask.astype(np.uint8), cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0
    )


def saturated_share(rgb: np.ndarray) -> float:
    """The relapse paper's tissue: saturation over 35 after a median filter, then opened."""
    saturation = cv2.medianBlur(cv2.extractChannel(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), 1), 7)
    return float(_solid(saturation > 35, 3).mean())


def inspect(rgb: np.ndarray, is_ihc: bool = False) -> Look:
    """Measures a tile that was read at QUALITY_MPP."""
    density = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), OPTICAL_DENSITY)
    fine, coarse = (cv2.GaussianBlur(density, (0, 0), sigma) for sigma in (1, 4))
    detail = float(np.abs(fine - coarse).mean())
    focus = float(np.abs(density - fine).mean()) / detail if detail > 1e-4 else np.nan
    # Both dyes absorb green most, so tissue is never much greener than it is red. Green and blue ink are.
    red, green, blue = (rgb[..., channel].astype(np.int16) for channel in range(3))
    ink = (green > red + 20) | ((red < 45) & (green < 45) & (np.abs(blue - green) < 12))
    if is_ihc:  # a counterstain is as blue as ink, and strong DAB as black
        ink = (green > red + 20) & (green > blue + 10)
    dark, broad = np.quantile(density[::2, ::2], 0.99), np.quantile(cv2.blur(density, (24, 24))[::4, ::4], 0.92)
    return Look(focus, float(_solid(ink, 19).mean()), float(dark), float(broad), saturated_share(rgb))


def verdicts(looks: pd.DataFrame, is_ihc: bool = False) -> np.ndarray:
    """The quality of each of one slide's tiles, from rows of `Look`; a row of NaN could not be read.

    On IHC no tile is called folded: a sheet of positive cells looks the same, and dropping it would lower the score.
    """
    stained = looks.dark_od[(looks.saturated_share > 0.25) & (looks.pen_share <= MAX_PEN_SHARE)]
    faults = {
        "unreadable": looks.dark_od.isna(),
        "pen": looks.pen_share > MAX_PEN_SHARE,
        "blank": looks.focus.isna(),
        "folded": (looks.broad_od > FOLD_CONTRAST * stained.quantile(0.75, interpolation="lower")) & (not is_ihc),
        "blurred": looks.focus < MIN_FOCUS,
    }
    return np.select(list(faults.values()), list(faults), "ok")


def passes_patch_filter(rgb: np.ndarray) -> bool:
    """DLBCL-Morph's filter of a 224 px patch: it drops those that are nearly all unsaturated, or partly flat."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    flat = (cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=5) == 0) & (cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=5) == 0)
    return bool((cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1] < 0.05 * 255).mean() <= 0.95 and flat.sum() <= 500)
