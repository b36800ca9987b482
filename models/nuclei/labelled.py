"""Images with known nuclei, at the network's resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

MPP = 0.25
"""The resolution, in µm per pixel, at which every nucleus network runs."""

UNKNOWN = -1


@dataclass
class LabelledImage:
    name: str
    group: str
    """The patient or slide. A group is never split between training and validation."""
    rgb: np.ndarray
    instances: np.ndarray
    """Nucleus ids; 0 is background, and UNKNOWN marks pixels that nobody labelled."""
    types: np.ndarray
    """For each id, an index into the network's cell types, or UNKNOWN."""
    points: np.ndarray | None = None
    """Rows of x, y and type, where only centres were labelled."""


def resized(rgb: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
