"""Giving points their row and column in a grid that may be skewed, stretched, bent, split into sectors and gapped."""

from typing import NamedTuple

import numpy as np

CONE = np.radians(27)
MAX_OFFSET = 0.36
"""In pitches, along either axis. A point that lies farther from its place might belong to the next."""
LOCALITY = 4
"""A neighbour's say in where a point belongs falls with this power of its distance."""


class Grid(NamedTuple):
    places: np.ndarray
    """Row and column, from any origin. Rows run down the image, and columns to the right."""
    on_grid: np.ndarray


def _step(offsets: np.ndarray, direction: float) -> np.ndarray | None:
    """The usual vector from a point to its next neighbour in about this direction."""
    lengths = np.hypot(offsets[..., 0], offsets[..., 1])
    ahead = offsets @ [np.cos(direction), np.sin(direction)] > np.cos(CONE) * lengths
    lengths = np.where(ahead, lengths, np.inf)
    steps = offsets[np.arange(len(offsets)), lengths.argmin(axis=1)][ahead.any(axis=1)]
    if not len(steps):
        return None
    sizes = np.hypot(*steps.T)  # a longer one spans a missing core, and a much shorter one joins two pieces of one
    return np.median(steps[np.abs(sizes / np.quantile(sizes, 0.35, method="nearest") - 1) < 0.3], axis=0)


def _basis(points: np.ndarray) -> np.ndarray:
    """The step to the next row, and to the next column."""
    offsets = points[None] - points[:, None]
    lengths = np.hypot(offsets[..., 0], offsets[..., 1])
    nearest = offsets[np.arange(len(points)), np.where(lengths > 0, lengths, np.inf).argmin(axis=1)]
    turn = np.angle(np.exp(4j * np.arctan2(nearest[:, 1], nearest[:, 0])).sum()) / 4
    down, across = _step(offsets, turn + np.pi / 2), _step(offsets, turn)
    if across is None:
        across = np.array([1.0, 0]) if down is None else np.array([down[1], -down[0]])
    return np.array([[-across[1], across[0]] if down is None else down, across])


def _grow(lattice: np.ndarray, is_sure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places points one by one, the least doubtful first, each by the points already placed near it.

    Nothing assumes that lines are straight. Returns the places, and each point's offset from where the others put it.
    """
    gaps = lattice[:, None] - lattice[None]
    say = np.maximum(np.hypot(gaps[..., 0], gaps[..., 1]), 0.9) ** -LOCALITY * np.where(is_sure, 1, 0.01)
    np.fill_diagonal(say, 0)
    regularity = (say * (np.abs(gaps - gaps.round()).max(axis=2) < 0.15)).sum(axis=1)
    places, waiting = np.zeros_like(lattice), np.ones(len(lattice), bool)
    pull, weight, at = np.zeros_like(lattice), np.full(len(lattice), 1e-12), int((regularity * is_sure).argmax())
    while True:
        waiting[at] = False
        pull += say[:, at, None] * (places[at] + gaps[:, at])
        weight += say[:, at]
        expected = pull / weight[:, None]
        if not waiting.any():
            return places.astype(int), np.where(weight[:, None] > 1e-9, expected - places, 0)
        doubt = np.abs(expected - expected.round()).max(axis=1) + 0.15 * weight ** (-1 / LOCALITY) + ~is_sure
        at = int(np.where(waiting, doubt, np.inf).argmin())
        places[at] = expected[at].round()


def fit_grid(points: np.ndarray, is_sure: np.ndarray | None = None) -> Grid:
    """`points` are rows of x and y; several may share a place. Those that are not `is_sure` barely shape the grid."""
    is_sure = np.ones(len(points), bool) if is_sure is None else is_sure
    basis = _basis(points[is_sure])
    places, _ = _grow(points @ np.linalg.inv(basis), is_sure)
    steps, offsets = places[None] - places[:, None], points[None] - points[:, None]
    for axis, step in enumerate(np.eye(2, dtype=int)):
        if (adjacent := (steps == step).all(axis=2) & is_sure & is_sure[:, None]).any():
            basis[axis] = np.median(offsets[adjacent], axis=0)
    places, offset = _grow(points @ np.linalg.inv(basis), is_sure)
    return Grid(places, np.abs(offset).max(axis=1) <= MAX_OFFSET)
