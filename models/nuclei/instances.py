"""From HoVer-Net's maps to separate nuclei.

The distance maps point away from each nucleus's centre. So a centre is where both are near zero and rising, and every
other pixel finds its nucleus by walking against them. Where two nuclei touch, the maps fall, and the walks part.
"""

import cv2
import numba
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

CENTRE = 0.5
"""How near zero both distances are at a centre."""
STRIDE = 4.0
"""Pixels walked at a distance of 1."""
MAX_STEPS = 32
MIN_FALL = -0.1
"""Across five pixels of a border between two nuclei. Within one nucleus the maps rise, by more than this."""
MIN_LOGIT = -0.35
MIN_AREA_PX = 40
MIN_CONFIDENCE = 0.65


@numba.njit(cache=True, nogil=True)
def _centres(inside: np.ndarray, h: np.ndarray, v: np.ndarray) -> np.ndarray:
    height, width = inside.shape
    out = np.zeros((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            if inside[y, x] and h[y, x] ** 2 + v[y, x] ** 2 < CENTRE**2:
                rise_h = h[y, min(x + 1, width - 1)] - h[y, max(x - 1, 0)]
                rise_v = v[min(y + 1, height - 1), x] - v[max(y - 1, 0), x]
                out[y, x] = rise_h > 0 and rise_v > 0
    return out


@numba.njit(cache=True, nogil=True)
def _walk(centres: np.ndarray, inside: np.ndarray, h: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The centre that each pixel's walk reaches, or 0."""
    height, width = inside.shape
    reached = centres.copy()
    for y in range(height):
        for x in range(width):
            if not inside[y, x] or reached[y, x]:
                continue
            row, column = y, x
            for _ in range(MAX_STEPS):
                row, column = row - round(STRIDE * v[row, column]), column - round(STRIDE * h[row, column])
                if not (0 <= row < height and 0 <= column < width and inside[row, column]):
                    break
                if reached[row, column]:
                    reached[y, x] = reached[row, column]
                    break
    return reached


@numba.njit(cache=True, nogil=True)
def _grow(labels: np.ndarray, reached: np.ndarray, inside: np.ndarray) -> None:
    """Grows the centres, first over the pixels that reached them and then over the rest, so each stays in one piece."""
    height, width = inside.shape
    rows, columns = np.empty(labels.size, np.int32), np.empty(labels.size, np.int32)
    end = 0
    for y in range(height):
        for x in range(width):
            if labels[y, x]:
                rows[end], columns[end] = y, x
                end += 1
    for own_only in (True, False):
        at = 0
        while at < end:
            y, x = rows[at], columns[at]
            label = labels[y, x]
            at += 1
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                row, column = y + dy, x + dx
                if not (0 <= row < height and 0 <= column < width) or labels[row, column] or not inside[row, column]:
                    continue
                if not own_only or reached[row, column] == label:
                    labels[row, column] = label
                    rows[end], columns[end] = row, column
                    end += 1


@numba.njit(cache=True, nogil=True)
def _sums(labels: np.ndarray, n: int, logit: np.ndarray, types: np.ndarray, stride: int) -> np.ndarray:
    """Per label: area, then the sums of the nucleus probability and of each type's."""
    sums = np.zeros((n, 2 + types.shape[2]), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                sums[label, 0] += 1
                sums[label, 1] += 1 / (1 + np.exp(-logit[y, x]))
                for k in range(types.shape[2]):
                    sums[label, 2 + k] += types[y // stride, x // stride, k]
    return sums


@numba.njit(cache=True, nogil=True)
def _borders(labels: np.ndarray, h: np.ndarray, v: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel edge between two labels: the pair as one number, and how far the distance map falls across it."""
    height, width = labels.shape
    pairs, falls = [0], [0.0]
    for y in range(height - 1):
        for x in range(width - 1):
            here, right, below = labels[y, x], labels[y, x + 1], labels[y + 1, x]
            if here and right and right != here:
                pairs.append(min(here, right) * n + max(here, right))
                falls.append(h[y, max(x - 2, 0)] - h[y, min(x + 3, width - 1)])
            if here and below and below != here:
                pairs.append(min(here, below) * n + max(here, below))
                falls.append(v[max(y - 2, 0), x] - v[min(y + 3, height - 1), x])
    return np.array(pairs), np.array(falls)


def _joined(labels: np.ndarray, h: np.ndarray, v: np.ndarray, n: int) -> np.ndarray:
    """The nucleus that each label is part of. A large or pale one can have two centres, with no real border between."""
    pairs, falls = _borders(labels, h, v, n)
    pairs, which = np.unique(pairs, return_inverse=True)
    weak = pairs[np.bincount(which, falls) < MIN_FALL * np.bincount(which)]
    return connected_components(coo_array((np.ones(len(weak)), np.divmod(weak, n)), (n, n)), directed=False)[1]


def separate(maps: np.ndarray, types: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A label image, and for labels 1..n the mean nucleus probability and the mean probability of each type.

    `maps` holds the nucleus logit and the two distances. `types` has one cell for every `stride` pixels each way.
    """
    logit, inside = maps[0], maps[0] > MIN_LOGIT
    h, v = (cv2.GaussianBlur(distances, (5, 5), 1) for distances in maps[1:])
    n, labels = cv2.connectedComponents(_centres(inside, h, v), connectivity=4)
    _grow(labels, _walk(labels, inside, h, v), inside)
    nucleus = _joined(labels, h, v, n)
    sums = np.zeros((nucleus.max() + 1, 2 + types.shape[2]))
    np.add.at(sums, nucleus, _sums(labels, n, logit, types, stride))
    keep = (sums[:, 0] >= MIN_AREA_PX) & (sums[:, 1] >= MIN_CONFIDENCE * sums[:, 0])
    means = sums[keep, 1:] / sums[keep, :1]
    return (np.cumsum(keep, dtype=np.int32) * keep)[nucleus].take(labels), means[:, 0], means[:, 1:]
