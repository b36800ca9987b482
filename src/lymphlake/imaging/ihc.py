"""Haematoxylin and DAB: telling them apart, showing both to a network that knows H&E, and measuring DAB by cell.

Densities here are base-10, over the slide's own glass, as QuPath's are. Images are at 0.25 µm/px.
"""

from typing import NamedTuple

import cv2
import numba
import numpy as np

from lymphlake.imaging.chromatin import DYES
from lymphlake.imaging.stain import OPTICAL_DENSITY, REFERENCE_DENSITY, from_density
from lymphlake.imaging.tissue import USUAL_GLASS

HAEMATOXYLIN, DAB = DYES[0], np.array([0.27, 0.57, 0.78])
"""Ruifrok and Johnston's (2001) absorbances in red, green and blue."""
UNMIX = np.linalg.pinv(np.array([HAEMATOXYLIN, DAB])).T / np.log(10)
BROWN = 0.15
FULL_DAB = 0.5
"""A nucleus this brown is shown as dark as a well counterstained one."""
WEAKEST_COUNTERSTAIN = 0.12
RING_PX, RIM_PX, SECTORS = 8, 2, 8
CYTOPLASM_PX = 16
LEAN = 2.0
"""Added to the network's log odds of a nucleus: under a counterstain, little else is dark."""
FAINTEST, LEAST_CONTRAST, BLOB_PX = 0.2, 0.02, (60, 1200)


class Counterstain(NamedTuple):
    glass_red: float
    glass_green: float
    glass_blue: float
    haematoxylin_od: float


def unmix(rgb: np.ndarray, glass: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's haematoxylin and DAB."""
    matrix = np.column_stack([UNMIX, -UNMIX @ OPTICAL_DENSITY[np.array(glass, int)]])
    haematoxylin, dab = cv2.split(cv2.transform(cv2.LUT(rgb, OPTICAL_DENSITY), matrix))
    return np.maximum(haematoxylin, 0), np.maximum(dab, 0)


def counterstain(pixels: np.ndarray, glass: np.ndarray | None) -> Counterstain:
    """From a sample of a slide's tissue, as rows of RGB. If it shows no glass, its palest part stands in, if grey."""
    if glass is None:
        palest = np.quantile(pixels, 0.98, axis=0).astype(int)
        glass = palest if palest.min() > 170 and np.ptp(palest) < 30 else USUAL_GLASS
    haematoxylin, dab = unmix(pixels[None], tuple(glass))
    blue = haematoxylin[(dab < BROWN) & (haematoxylin > 0.03)]
    return Counterstain._make([*glass, max(WEAKEST_COUNTERSTAIN, float(np.quantile(blue, 0.98)) if len(blue) else 0)])


def _cytoplasmic(blue: np.ndarray, dab: np.ndarray) -> np.ndarray:
    """Where brown encloses a blue nucleus. Brown nuclei that only touch one leave most of its edge clear."""
    pure = cv2.morphologyEx(((blue > 0.35) & (dab < BROWN)).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    n, blobs = cv2.connectedComponents(pure, ltype=cv2.CV_16U)
    near, far = (cv2.dilate(blobs, np.ones((side, side), np.uint8)) for side in (5, 9))
    owner, is_brown = far[edge := near != far], dab[edge] > BROWN
    ringed = np.bincount(owner, is_brown, n) > 0.7 * np.bincount(owner, minlength=n)
    ringed[0] = False
    if not ringed.any():
        return np.zeros(dab.shape, bool)
    return cv2.distanceTransform((~ringed).view(np.uint8)[blobs], cv2.DIST_L2, 3) < CYTOPLASM_PX


def nuclear_level(haematoxylin: np.ndarray, dab: np.ndarray, strength: float, compartment: str) -> np.ndarray:
    """How much each pixel looks like a nucleus, blue or brown, from 0 to 1."""
    level = haematoxylin / np.float32(strength)
    if compartment == "nucleus":
        level += np.maximum(dab - np.float32(BROWN / 2), 0) * ~_cytoplasmic(level, dab) / np.float32(FULL_DAB)
    return np.tanh(np.float32(1.1) * level)


def as_he(level: np.ndarray) -> np.ndarray:
    """Nuclei in haematoxylin's colour, and all else in eosin's."""
    shades = np.linspace(0, 1, 256)[:, None]
    colours = from_density(1.3 * shades * REFERENCE_DENSITY + 0.8 * (1 - shades) * DYES[1])
    return cv2.LUT(cv2.cvtColor(cv2.convertScaleAbs(level, alpha=255), cv2.COLOR_GRAY2RGB), colours[:, None])


def with_faint(labels: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Adds the blobs that the network passed over.

    It learned from sharp H&E, and skips nuclei that are out of focus. On IHC it skips only blue ones, since brown
    stands out, and so every score would be too high.
    """
    half = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(half, (0, 0), sigma) for sigma in (1.5, 4))
    blobs = cv2.resize((fine - coarse) * (fine > FAINTEST), level.shape[::-1]) > LEAST_CONTRAST
    free = cv2.erode((labels == 0).view(np.uint8), np.ones((5, 5), np.uint8))
    opened = cv2.morphologyEx(blobs & free, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    keep = (stats[:, cv2.CC_STAT_AREA] >= BLOB_PX[0]) & (stats[:, cv2.CC_STAT_AREA] <= BLOB_PX[1])
    keep[0] = False
    return labels + ((np.cumsum(keep, dtype=np.int32) + labels.max()) * keep).take(pieces)


@numba.njit(cache=True, nogil=True)
def _sums(
    dab: np.ndarray, labels: np.ndarray, owner: np.ndarray, distance: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """Pixels and their DAB, for each cell: in each sector of its ring, then its nucleus, then that less its rim."""
    height, width = labels.shape
    sums = np.zeros((len(centres) + 1, SECTORS + 2, 2))
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label:
                is_inner = (
                    labels[max(y - RIM_PX, 0), x] == label
                    and labels[min(y + RIM_PX, height - 1), x] == label
                    and labels[y, max(x - RIM_PX, 0)] == label
                    and labels[y, min(x + RIM_PX, width - 1)] == label
                )
                part = SECTORS + is_inner
            elif distance[y, x] <= RING_PX:
                label = owner[y, x]
                dx, dy = x + 0.5 - centres[label - 1, 0], y + 0.5 - centres[label - 1, 1]
                part = 4 * (dx > 0) + 2 * (dy > 0) + (abs(dx) > abs(dy))
            else:
                continue
            sums[label, part, 0] += 1
            sums[label, part, 1] += dab[y, x]
    return sums[1:]


def dab_by_cell(dab: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> dict[str, np.ndarray]:
    """For labels 1..n with these centres: DAB in the nucleus, and in the 2 µm round it that are nearest to it.

    The nucleus's rim is left out, since a brown membrane bleeds into it. The ring's value is what half of its
    eight sectors reach, so a positive neighbour on one side does not make a cell positive.
    """
    distance, nearest = cv2.distanceTransformWithLabels(
        (labels == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    sums = _sums(dab, labels, np.r_[0, labels[labels > 0]].astype(np.int32).take(nearest), distance, centres)
    means = sums[..., 1] / np.where(sums[..., 0] > 0, sums[..., 0], np.nan)
    sectors, known = np.sort(means[:, :SECTORS], axis=1), (sums[:, :SECTORS, 0] > 0).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(sectors, known // 2, axis=1)
    return {"nucleus_od": np.where(sums[:, -1, 0] > 0, means[:, -1], means[:, -2]), "ring_od": middle[:, 0]}
