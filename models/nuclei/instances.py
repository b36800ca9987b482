"""From HoVer-Net's maps to separate nuclei.

The distance maps point away from each nucleus's centre. So a centre is where both are near zero and rising, and every
other pixel finds its nucleus by walking against them. Where two nuclei touch, the maps fall, and the walks part.
"""

import cv2
import numba
import numpy as np

CENTRE = 0.4
"""How near zero both distances are at a centre."""
STRIDE = 4.0
"""Pixels walked at a distance of 1."""
MAX_STEPS = 32
MIN_AREA_PX = 40


@numba.njit(cache=True, nogil=True)
def _centres(inside: np.ndarray, h: np.ndarray, v: np.ndarray, CENTRE, slope) -> np.ndarray:
    height, width = inside.shape
    out = np.zeros((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            if inside[y, x] and h[y, x] ** 2 + v[y, x] ** 2 < CENTRE**2:
                rise_h = h[y, min(x + 1, width - 1)] - h[y, max(x - 1, 0)]
                rise_v = v[min(y + 1, height - 1), x] - v[max(y - 1, 0), x]
                out[y, x] = rise_h > slope and rise_v > slope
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


def separate(
    maps: np.ndarray, types: np.ndarray, stride: int, centre=CENTRE, slope=0.0, thr=0.0, area=MIN_AREA_PX, conf=0.8
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    logit, h, v = maps
    inside = logit > thr
    n, labels = cv2.connectedComponents(_centres(inside, h, v, centre, slope), connectivity=4)
    _grow(labels, _walk(labels, inside, h, v), inside)
    sums = _sums(labels, n, logit, types, stride)
    keep = (sums[:, 0] >= area) & (sums[:, 1] >= conf * sums[:, 0])
    means = sums[keep, 1:] / sums[keep, :1]
    return (np.cumsum(keep, dtype=np.int32) * keep)[labels], means[:, 0], means[:, 1:]
