"""Finding cores, fitting their grid, and laying it on the map."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lymphlake.imaging.cores import find_cores
from lymphlake.imaging.grid import fit_grid
from lymphlake.imaging.orientation import candidates, why_unsettled
from lymphlake.imaging.slide import Slide
from lymphlake.imaging.tissue import find_tissue

# What each orientation does to a picture of the map, by NumPy.
TURNS = {
    "as_is": lambda a: a,
    "rotate_90": lambda a: np.rot90(a, -1),
    "rotate_180": lambda a: np.rot90(a, 2),
    "rotate_270": np.rot90,
    "flip_left_right": np.fliplr,
    "flip_up_down": np.flipud,
    "transpose": np.transpose,
    "anti_transpose": lambda a: np.rot90(a, 2).T,
}


def notched(rows=6, cols=9):
    """Patients' numbers, with 0 for the blanks that break its symmetry."""
    layout = np.arange(1, rows * cols + 1).reshape(rows, cols)
    layout[0, :4] = layout[1, 0] = 0
    return layout


def lay(layout, scan, orientation=None, anchor=None):
    """The patient that each core of the picture `scan` is given; None if that is refused."""
    cores, listed = np.argwhere(scan), {tuple(at): str(layout[tuple(at)]) for at in np.argwhere(layout).tolist()}
    ways = candidates(cores, np.ones(len(cores), bool), [None] * len(cores), listed, orientation, anchor)
    if why_unsettled(ways, len(cores), 0, bool(orientation)):
        return None
    return ways[0].orientation, [int(listed.get(tuple(place), 0)) for place in ways[0].places.tolist()]


@given(st.integers(0, 10_000), st.floats(-12, 12), st.floats(0.7, 1.4), st.sampled_from([0, 0.5, 1.4]))
def test_a_turned_stretched_and_gapped_grid_keeps_its_lines(seed, degrees, stretch, aisle):
    rng = np.random.default_rng(seed)
    places = np.argwhere(rng.random((8, 12)) > 0.15)
    y, x = (places + rng.normal(0, 0.05, places.shape)).T
    points = (x + aisle * (places[:, 1] >= 6) + 0.05 * y + 1j * stretch * y) * np.exp(1j * np.radians(degrees)) * 4200
    grid = fit_grid(np.column_stack([points.real, points.imag]))
    assert grid.on_grid.mean() > 0.95
    for axis in (0, 1):
        found, true = (np.unique(lines[grid.on_grid, axis], return_inverse=True)[1] for lines in (grid.places, places))
        assert found.tolist() == true.tolist()


@pytest.mark.parametrize("name", TURNS)
def test_each_of_the_eight_orientations_is_told_by_the_empty_positions(name):
    scan = TURNS[name](notched()).copy()
    scan[3, 3] = scan[2, 4] = 0
    assert lay(notched(), scan) == (name, scan[scan > 0].tolist())


@given(st.integers(0, 10_000), st.sampled_from(list(TURNS)), st.floats(0, 0.6), st.booleans(), st.booleans())
def test_however_many_cores_are_lost_none_gets_another_patient(seed, name, lost, loses_a_row, is_stated):
    rng = np.random.default_rng(seed)
    left = notched() * (rng.random((6, 9)) > lost)
    left[rng.integers(6)] *= not loses_a_row
    scan = TURNS[name](left)
    found = lay(notched(), scan, name if is_stated else None)
    assert found is None or found[1] == scan[scan > 0].tolist()


def test_a_symmetric_map_is_refused_until_its_orientation_is_stated():
    layout = np.arange(1, 25).reshape(4, 6)
    assert lay(layout, np.rot90(layout, 2)) is None
    assert lay(layout, np.rot90(layout, 2), "rotate_180")[1] == list(range(24, 0, -1))


def test_a_lost_first_row_shifts_nobody():
    layout = np.arange(1, 25).reshape(4, 6)
    assert lay(layout, layout[1:], "as_is") is None
    assert lay(layout, layout[1:], "as_is", anchor=(0, (1, 0)))[1] == list(range(7, 25))


def test_an_aisle_need_not_be_drawn_on_the_map_nor_left_on_the_slide():
    plain, with_aisle = notched(), np.insert(notched(), 5, 0, axis=1)
    assert lay(plain, with_aisle)[1] == lay(with_aisle, plain)[1] == plain[plain > 0].tolist()


def test_a_scan_of_another_array_is_refused():
    assert lay(notched(), np.ones((9, 12))) is None


def test_the_marked_cores_of_ten_real_scans_are_found(data):
    scores = []
    for image in sorted((data / "slides/tma_ihc").glob("*.png")):
        with Slide(image, fallback_mpp=8) as slide:
            found = find_cores(find_tissue(slide)[0])
        marked = pd.DataFrame(json.loads(image.with_suffix(".cores.json").read_text())).to_numpy()
        within = np.linalg.norm(marked[:, None, :2] - found[["x_px", "y_px"]].to_numpy(), axis=2) <= marked[:, 2:3]
        scores.append((within.any(axis=1).mean(), within.any(axis=0).mean()))
    assert len(scores) == 10
    assert np.mean(scores, axis=0).min() >= 0.93
