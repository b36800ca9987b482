"""Outlines: traced from label images, and drawn back into them.

Pixel (row, column) covers the square from (column, row) to (column + 1, row + 1).
"""

from dataclasses import dataclass

import numba
import numpy as np
import pyarrow as pa
import shapely

# Walking clockwise with the nucleus on the right. For each heading (east, south, west, north): the step, and where
# the pixel on the right of that step lies, from the corner at which the step starts.
STEP_X, STEP_Y = (1, 0, -1, 0), (0, 1, 0, -1)
RIGHT_X, RIGHT_Y = (0, -1, -1, 0), (0, 0, -1, -1)


@numba.njit(cache=True, nogil=True)
def _holds(labels: np.ndarray, label: int, x: int, y: int, heading: int) -> bool:
    column, row = x + RIGHT_X[heading], y + RIGHT_Y[heading]
    return 0 <= row < labels.shape[0] and 0 <= column < labels.shape[1] and labels[row, column] == label


@numba.njit(cache=True, nogil=True)
def trace(labels: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The outer boundary of labels 1..n along pixel edges: rows of (x, y, heading), and where each label's start.

    Pixels that touch at a corner are one piece, and holes are ignored. Every label must be present, in one piece.
    """
    first, pixels = np.zeros((n + 1, 2), np.int64), 0
    for y in range(labels.shape[0] - 1, -1, -1):
        for x in range(labels.shape[1] - 1, -1, -1):
            if labels[y, x]:
                first[labels[y, x], 0], first[labels[y, x], 1] = x, y
                pixels += 1
    steps, starts, end = np.empty((4 * pixels, 3), np.int32), np.zeros(n + 1, np.int64), 0
    for label in range(1, n + 1):
        x, y, heading = first[label, 0], first[label, 1], 0
        while end == starts[label - 1] or not (x == first[label, 0] and y == first[label, 1] and heading == 0):
            steps[end, 0], steps[end, 1], steps[end, 2] = x, y, heading
            end += 1
            x, y = x + STEP_X[heading], y + STEP_Y[heading]
            if _holds(labels, label, x, y, (heading + 3) % 4):
                heading = (heading + 3) % 4
            elif not _holds(labels, label, x, y, heading):
                heading = (heading + 1) % 4
        starts[label] = end
    return steps[:end], starts


def ring_neighbours(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the rows of closed rings laid end to end: the index of the row before each, and of the row after."""
    index = np.arange(starts[-1])
    before, after = index - 1, index + 1
    before[starts[:-1]], after[starts[1:] - 1] = starts[1:] - 1, starts[:-1]
    return before, after


def select_rings(starts: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """`starts` once only the rows in `keep` remain."""
    return np.r_[0, np.cumsum(keep)][starts]


@dataclass
class Outlines:
    points: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_steps(cls, steps: np.ndarray, starts: np.ndarray) -> Outlines:
        """Through the middle of each pixel edge. Unlike pixel centres or corners, these always make a valid polygon."""
        middles = steps[:, :2] + 0.5 * np.column_stack([STEP_X, STEP_Y])[steps[:, 2]]
        before, after = ring_neighbours(starts)
        corner = steps[before, 2] != steps[after, 2]
        return cls(middles[corner], select_rings(starts, corner))

    @classmethod
    def from_arrow(cls, column: pa.ChunkedArray) -> Outlines:
        rings = column.combine_chunks()
        offsets = rings.offsets.to_numpy()
        return cls(rings.flatten().flatten().to_numpy().reshape(-1, 2).astype(float), offsets - offsets[0])

    def to_arrow(self) -> pa.Array:
        flat = self.points.astype(np.float32).ravel()
        pairs = pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, 2, dtype=np.int32), flat)
        return pa.ListArray.from_arrays(self.starts.astype(np.int32), pairs)

    def rings(self) -> list[np.ndarray]:
        return np.split(self.points, self.starts[1:])[:-1]

    def bounds(self) -> np.ndarray:
        """Rows of left, top, right and bottom."""
        return np.hstack([extreme.reduceat(self.points, self.starts[:-1]) for extreme in (np.minimum, np.maximum)])

    def polygons(self) -> np.ndarray:
        owner = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return shapely.polygons(shapely.linearrings(self.points, indices=owner)) if len(owner) else np.empty(0, object)


def paint(canvas: np.ndarray, shapes: np.ndarray, values: np.ndarray, origin: tuple[int, int] = (0, 0)) -> None:
    """Gives each pixel of `canvas` whose centre lies in a shape that shape's value. `origin` is the canvas's x and
    y.
    """
    limit = np.tile(canvas.shape[::-1], 2)
    boxes = np.clip(np.rint(shapely.bounds(shapes) - np.tile(origin, 2)), 0, limit).astype(int)
    for shape, value, (left, top, right, bottom) in zip(shapes, values, boxes, strict=True):
        x, y = np.arange(left, right) + origin[0] + 0.5, np.arange(top, bottom) + origin[1] + 0.5
        canvas[top:bottom, left:right][shapely.contains_xy(shape, x, y[:, None])] = value
