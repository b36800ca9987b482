"""How dense and how coarse each nucleus's chromatin is."""

import numba
import numpy as np

from lymphlake.imaging.stain import OPTICAL_DENSITY

# Ruifrok and Johnston's (2001) absorbances of haematoxylin and eosin, in red, green and blue.
DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
HAEMATOXYLIN = np.ascontiguousarray(np.linalg.pinv(DYES)[:, :1] * OPTICAL_DENSITY)
"""What each level of each channel adds to a pixel's haematoxylin density."""
REACH_PX = 2


@numba.njit(cache=True, nogil=True, inline="always")
def _density(rgb: np.ndarray, table: np.ndarray, y: int, x: int) -> float:
    return table[0, rgb[y, x, 0]] + table[1, rgb[y, x, 1]] + table[2, rgb[y, x, 2]]


@numba.njit(cache=True, nogil=True)
def _sums(rgb: np.ndarray, labels: np.ndarray, n: int, table: np.ndarray) -> np.ndarray:
    sums = np.zeros((n + 1, 5))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if not label:
                continue
            here = _density(rgb, table, y, x)
            sums[label, 0] += 1
            sums[label, 1] += here
            sums[label, 2] += here * here
            for row, column in ((y - REACH_PX, x), (y, x - REACH_PX)):
                if min(row, column) >= 0 and labels[row, column] == label:
                    sums[label, 3] += 1
                    sums[label, 4] += abs(here - _density(rgb, table, row, column))
    return sums[1:]


def chromatin(rgb: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """The chromatin columns of `nuclei`, for labels 1..n of a stain-normalised image at 0.25 µm/px."""
    pixels, total, squares, pairs, change = _sums(rgb, labels, int(labels.max()), HAEMATOXYLIN).T
    mean = total / pixels
    return {
        "chromatin_density": mean,
        "chromatin_variation": np.sqrt(np.maximum(squares / pixels - mean**2, 0)),
        "chromatin_roughness": change / np.where(pairs > 0, pairs, np.nan),
    }
