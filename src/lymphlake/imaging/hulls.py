"""Convex hulls of many outlines at once, and the caliper measurements on them."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def row_extents(steps: np.ndarray, starts: np.ndarray, top: np.ndarray, row_starts: np.ndarray) -> np.ndarray:
    """The left and right edge of each pixel row of each outline. A hull depends on nothing else."""
    extents = np.empty((row_starts[-1], 2))
    extents[:, 0], extents[:, 1] = np.inf, -np.inf
    for i in range(len(top)):
        for at in range(starts[i], starts[i + 1]):
            if steps[at, 2] % 2:
                row = row_starts[i] + steps[at, 1] - (steps[at, 2] == 3) - top[i]
                extents[row, 0], extents[row, 1] = (
                    min(extents[row, 0], steps[at, 0]),
                    max(extents[row, 1], steps[at, 0]),
                )
    return extents


@numba.njit(cache=True, nogil=True)
def hulls(extents: np.ndarray, row_starts: np.ndarray, rim: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each outline's hull, clockwise, with y counted from its top row.

    `rim` gives the points that stand for a row's end pixel, top to bottom, as (inset from the row's end, y in the row).
    """
    points = np.empty((2 * len(rim) * len(extents) + 1, 2))
    starts, end = np.zeros(len(row_starts), np.int64), 0
    for i in range(len(row_starts) - 1):
        count = (row_starts[i + 1] - row_starts[i]) * len(rim)
        for side in (1, 0):  # down the right, then up the left
            base = end
            for k in range(count):
                row, part = divmod(k if side else count - 1 - k, len(rim))
                x = extents[row_starts[i] + row, side] + (-rim[part, 0] if side else rim[part, 0])
                y = row + rim[part, 1]
                if end > base and y == points[end - 1, 1]:
                    if (x - points[end - 1, 0]) * (side - 0.5) <= 0:
                        continue
                    end -= 1
                while end - base >= 2 and (points[end - 1, 0] - points[end - 2, 0]) * (y - points[end - 1, 1]) <= (
                    points[end - 1, 1] - points[end - 2, 1]
                ) * (x - points[end - 1, 0]):
                    end -= 1
                points[end, 0], points[end, 1] = x, y
                end += 1
        starts[i + 1] = end
    return points[:end], starts


@numba.njit(cache=True, nogil=True)
def calipers(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each hull, with directions in radians:

    0-1 the smallest width and its direction; 2-3 the largest, and its direction;
    4-8 the rectangle of least area: centre x and y, the direction of a side, that side's length and the other's.
    """
    out = np.zeros((len(starts) - 1, 9))
    for i in range(len(out)):
        hull, found = points[starts[i] : starts[i + 1]], out[i]
        narrowest, smallest = np.inf, np.inf
        found[4], found[5], found[6] = hull[0, 0], hull[0, 1], np.nan
        for a in range(len(hull)):
            ux, uy = hull[(a + 1) % len(hull), 0] - hull[a, 0], hull[(a + 1) % len(hull), 1] - hull[a, 1]
            length = np.sqrt(ux * ux + uy * uy)
            if length == 0:
                continue
            ux, uy = ux / length, uy / length
            low, high, depth = 0.0, 0.0, 0.0
            for b in range(len(hull)):
                dx, dy = hull[b, 0] - hull[a, 0], hull[b, 1] - hull[a, 1]
                low, high = min(low, dx * ux + dy * uy), max(high, dx * ux + dy * uy)
                depth = max(depth, dy * ux - dx * uy)
                if dx * dx + dy * dy > found[2] ** 2 + 1e-9:
                    found[2], found[3] = np.sqrt(dx * dx + dy * dy), np.arctan2(dy, dx)
            if depth < narrowest - 1e-9:
                narrowest = found[0] = depth
                found[1] = np.arctan2(ux, -uy)
            if (high - low) * depth < smallest - 1e-9:
                smallest = (high - low) * depth
                found[4] = hull[a, 0] + (ux * (low + high) - uy * depth) / 2
                found[5] = hull[a, 1] + (uy * (low + high) + ux * depth) / 2
                found[6], found[7], found[8] = np.arctan2(uy, ux), high - low, depth
    return out
