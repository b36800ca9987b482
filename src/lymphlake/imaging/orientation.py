"""Laying a scan's grid on its map. It is accepted only where the evidence singles out one way to do so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

ORIENTATIONS = {
    "as_is": (False, 1, 1),
    "rotate_90": (True, -1, 1),
    "rotate_180": (False, -1, -1),
    "rotate_270": (True, 1, -1),
    "flip_left_right": (False, 1, -1),
    "flip_up_down": (False, -1, 1),
    "transpose": (True, 1, 1),
    "anti_transpose": (True, -1, -1),
}
"""How the scan lies against the map; turns are clockwise. Whether to swap its axes, and then each axis's sign."""
MARGIN = 2
"""Any other way must conflict in this many more cores. One could be a scrap of tissue, or a slip in the map."""
MAX_CONFLICT_SHARE = 0.15
LEAST_AGREEMENT = 0.4
"""Of annotated ids. A wrong way agrees in almost none."""
OVERHANG = 3
MAX_ALIGNMENTS = 400

Place = tuple[int, int]


@dataclass(frozen=True)
class Candidate:
    orientation: str
    places: np.ndarray
    """Each core's row and column in the map."""
    n_conflicts: int
    """Cores that lie where the map has none."""
    n_agreeing: int
    """Cores whose annotated patient is the map's."""

    @property
    def cost(self) -> int:
        return self.n_conflicts - self.n_agreeing


def _alignments(lines: np.ndarray, used: set[int]) -> Iterator[np.ndarray]:
    """The map's lines that the scan's could be.

    A gap in the scan may be lost cores, or only the aisle between sectors; and a map may or may not draw its aisles.
    """

    def onward(chosen: list[int]) -> Iterator[np.ndarray]:
        if (last := chosen[-1]) > max(used) + OVERHANG:
            return
        if len(chosen) == len(lines):
            yield np.array(chosen)
            return
        gap = int(lines[len(chosen)] - lines[len(chosen) - 1])
        following = sorted(line for line in used if line > last)[:gap]
        for line in sorted({last + gap, *following} if following else {last + min(gap, 2)}):
            yield from onward([*chosen, line])

    for first in range(min(used) - OVERHANG, max(used) + 1):
        yield from onward([first])


def _candidates(
    orientation: str, scan: np.ndarray, counts: np.ndarray, ids: np.ndarray, layout: Mapping[Place, int]
) -> Iterator[Candidate]:
    """The best two ways in one orientation."""
    swap, *signs = ORIENTATIONS[orientation]
    turned, listed = (scan[:, ::-1] if swap else scan) * signs, np.array(list(layout))
    options = []
    for axis in (0, 1):
        lines, which = np.unique(turned[:, axis], return_inverse=True)
        found = list(islice(_alignments(lines, set(listed[:, axis].tolist())), MAX_ALIGNMENTS + 1))
        if not 0 < len(found) <= MAX_ALIGNMENTS:
            return
        options.append(np.array(found)[:, which])
    low = np.minimum(listed.min(axis=0), [option.min() for option in options])
    owners = np.full(np.maximum(listed.max(axis=0), [option.max() for option in options]) - low + 1, -1, np.int32)
    owners[*(listed - low).T] = list(layout.values())
    tallies = np.empty((len(options[0]), len(options[1]), 2), int)
    for number, rows in enumerate(options[0]):
        under = owners[rows - low[0], options[1] - low[1]]
        tallies[number] = np.column_stack([(under < 0) @ counts, ((under == ids) & (ids > 0)).sum(axis=1)])
    costs, seen = tallies @ [1, -1], list[np.ndarray]()
    for row, col in zip(*np.unravel_index(np.argsort(costs, axis=None, kind="stable"), costs.shape), strict=True):
        places = np.column_stack([options[0][row], options[1][col]])
        found_there = np.where((owners[*(places - low).T] >= 0)[:, None], places, low - 1)
        if not any((found_there == other).all() for other in seen):  # ways that differ only off the map are one
            seen.append(found_there)
            yield Candidate(orientation, places, *tallies[row, col].tolist())


def candidates(
    scan: np.ndarray,
    counts: np.ndarray,
    ids: Sequence[str | None],
    layout: Mapping[Place, str | None],
    orientation: str | None = None,
    anchor: tuple[int, Place] | None = None,
) -> list[Candidate]:
    """The best two ways for each orientation, or for the one given; the best first.

    `scan` holds each core's row and column in the scan. `counts` says which are sure enough to be evidence, and `ids`
    whose each is annotated as. `layout` has the map's cores, with their patients. `anchor` fixes one core's place.
    """
    codes = {name: code for code, name in enumerate(sorted({*filter(None, layout.values())}), start=1)}
    known, coded = (
        np.array([codes.get(name or "", 0) for name in ids]),
        {p: codes.get(n or "", 0) for p, n in layout.items()},
    )
    found: list[Candidate] = []
    for name in [orientation] if orientation else ORIENTATIONS:
        ways = _candidates(name, scan, counts.astype(int), known, coded)
        found += islice((way for way in ways if anchor is None or tuple(way.places[anchor[0]]) == anchor[1]), 2)
    return sorted(found, key=lambda way: way.cost)


def why_unsettled(ways: Sequence[Candidate], n_cores: int, n_ids: int, is_stated: bool) -> str | None:
    """None if the first of `ways` stands out. With the orientation stated, only its shift is in doubt."""
    if not ways:
        return "its cores form no grid that can be laid on the map"
    best, is_vouched = ways[0], ways[0].n_agreeing >= max(3, LEAST_AGREEMENT * n_ids)
    if best.n_conflicts > max(1, MAX_CONFLICT_SHARE * n_cores) * (1 + is_stated) and not is_vouched:
        return f"at best, {best.n_conflicts} of its {n_cores} cores lie where the map has none"
    if n_ids >= 3 and not is_vouched:
        return f"at best, the map agrees with {best.n_agreeing} of its {n_ids} annotated patients"
    # Conflicts in the best way suggest cores that the map leaves out, and lost cores could then favour a wrong way.
    needed = 1 + bool(best.n_conflicts) if is_stated else MARGIN * (1 + best.n_conflicts)
    rivals = [way for way in ways[1:] if way.cost - best.cost < needed and (way.places != best.places).any()]
    if names := [*dict.fromkeys(way.orientation for way in rivals if way.orientation != best.orientation)]:
        return f"the empty positions fit {', '.join([best.orientation, *names])} about equally"
    return "the grid could be shifted by a row or a column" if rivals else None
