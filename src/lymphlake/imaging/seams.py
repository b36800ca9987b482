"""Counting each nucleus once, although neighbouring tiles both see those on their seam."""

import numpy as np
import shapely

MIN_SHARED = 0.3
"""Two outlines from different tiles are one nucleus when they share this much of the smaller."""


class SeamFilter:
    """Takes one slide's seam nuclei in batches, in any order, and remembers only those that can still matter."""

    def __init__(self) -> None:
        self._shapes, self._tiles = np.empty(0, object), np.empty(0, int)

    def first_seen(self, shapes: np.ndarray, tiles: np.ndarray) -> np.ndarray:
        """Which of `shapes` to keep. Of two in one batch the larger stays, since the other may be cut short."""
        old = len(self._shapes)
        shapes, tiles = np.r_[self._shapes, shapes], np.r_[self._tiles, tiles]
        area = shapely.area(shapes)
        new, other = shapely.STRtree(shapes).query(shapes[old:])
        new += old
        candidate = (tiles[new] != tiles[other]) & (other < new)
        new, other = new[candidate], other[candidate]
        shared = shapely.area(shapely.intersection(shapes[new], shapes[other]))
        same = shared > MIN_SHARED * np.minimum(area[new], area[other])
        keep = np.ones(len(shapes), bool)
        for a, b in zip(new[same], other[same], strict=True):
            if keep[a] and keep[b]:
                keep[b if b >= old and area[b] < area[a] else a] = False
        self._shapes, self._tiles = shapes[keep], tiles[keep]
        return keep[old:]

    def keep_only_near(self, to_come: np.ndarray) -> None:
        """Forgets the nuclei that touch none of the areas `to_come`."""
        near = np.unique(shapely.STRtree(self._shapes).query(to_come)[1])
        self._shapes, self._tiles = self._shapes[near], self._tiles[near]
