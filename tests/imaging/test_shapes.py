import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import binary_fill_holes
from scipy.spatial.distance import pdist
from scipy.special import ellipe
from skimage.measure import regionprops

from lymphlake.imaging.chromatin import DYES, chromatin
from lymphlake.imaging.outlines import paint
from lymphlake.imaging.shapes import measure
from lymphlake.imaging.stain import from_density
from lymphlake.ingest.morph_cells import MORPH_FEATURES
from lymphlake.lake.tables.images import FEATURE_SETS
from tests.support import tissue


def one(mask, mpp=1):
    return {name: values[0] for name, values in measure(np.asarray(mask, np.int32), mpp)[0].items()}


def ellipse(long, short, degrees, size=260):
    y, x = np.mgrid[:size, :size] + 0.5 - size / 2
    turned = (x + 1j * y) * np.exp(-1j * np.radians(degrees))
    return (2 * turned.real / long) ** 2 + (2 * turned.imag / short) ** 2 <= 1


def test_there_are_dlbcl_morphs_22_features_and_the_relapse_papers_15():
    assert {column.name for column in FEATURE_SETS["geometry"]} == {ours for _, ours, _ in MORPH_FEATURES}
    assert (len(FEATURE_SETS["geometry"]), len(FEATURE_SETS["shape"])) == (22, 15)
    assert {column.name for name in ("geometry", "shape") for column in FEATURE_SETS[name]} <= set(
        one(ellipse(30, 20, 0))
    )


def test_shapes_agree_with_opencv_and_scikit_image():
    labels = tissue(crowding=0.4).instances
    whole = [
        n
        for n in range(1, labels.max() + 1)
        if cv2.connectedComponents((labels == n).astype(np.uint8))[0] == 2 and (labels == n).sum() > 100
    ]
    labels = np.searchsorted(whole, labels, "right").astype(np.int32) * np.isin(labels, whole)
    found, _ = measure(labels.astype(np.int32), 1)
    assert len(whole) > 50
    for at, region in enumerate(regionprops(labels)):
        mine = {name: values[at] for name, values in found.items()}
        [contour], _ = cv2.findContours(region.image.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        centre, axes, _ = cv2.fitEllipseDirect(contour)
        corners = (contour + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])).reshape(-1, 2)
        expected = {
            "area_um2": region.area,
            "x_px": region.centroid[1] + 0.5,
            "y_px": region.centroid[0] + 0.5,
            "major_axis_um": region.axis_major_length,
            "minor_axis_um": region.axis_minor_length,
            "eccentricity": region.eccentricity,
            "extent": region.extent,
            "perimeter_um": cv2.arcLength(contour, True) + np.pi,
            "hull_area_um2": cv2.contourArea(cv2.convexHull(contour)),
            "short_axis_um": min(axes),
            "long_axis_um": max(axes),
            "ellipse_center_x_um": centre[0],
            "ellipse_center_y_um": centre[1],
            "max_feret_um": pdist(corners).max(),
            "min_feret_um": np.ptp(
                corners @ [np.cos(turn := np.linspace(0, np.pi, 20_000)), np.sin(turn)], axis=0
            ).min(),
        }
        assert {name: mine[name] for name in expected} == pytest.approx(expected, rel=2e-3)
        assert mine["rect_width_um"] * mine["rect_height_um"] == pytest.approx(
            np.prod(cv2.minAreaRect(contour)[1]), rel=1e-4
        )


@pytest.mark.parametrize("degrees", [0, 20, -65])
def test_an_exact_ellipse_is_recovered_in_micrometres(degrees):
    found = one(ellipse(240, 120, degrees), mpp=0.25)
    expected = {
        "long_axis_um": 60,
        "short_axis_um": 30,
        "area_um2": np.pi * 450,
        "ellipse_perimeter_um": 120 * ellipe(0.75),
        "esf": 0.5,
    }
    expected |= {"max_feret_um": 60, "min_feret_um": 30, "convexity": 1, "solidity": 1, "aspect_ratio": 2}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.016)
    assert found["max_feret_angle_deg"] == pytest.approx(degrees, abs=4)


def test_the_rectangles_angle_is_that_of_opencv_4_2():
    upright = one(np.ones((11, 31)))
    assert [
        upright[name]
        for name in ("rotate_angle_deg", "rect_width_um", "rect_height_um", "rect_center_x_um", "rect_center_y_um")
    ] == [-90, 10, 30, 15, 5]
    for degrees, expected in ((-30, (-30, 160, 60)), (30, (-60, 60, 160))):
        tilted = one(
            cv2.fillPoly(
                np.zeros((260, 260), np.uint8),
                [np.rint(cv2.boxPoints(((130, 130), (160, 60), degrees))).astype(np.int32)],
                1,
            )
        )
        assert [tilted[name] for name in ("rotate_angle_deg", "rect_width_um", "rect_height_um")] == pytest.approx(
            expected, abs=2
        )


@pytest.mark.parametrize("mask", [[[1]], np.ones((1, 9)), np.eye(9)])
def test_what_a_pixel_or_a_line_does_not_have_is_nan(mask):
    found = one(mask)
    assert found["area_um2"] == np.sum(mask)
    assert np.isnan([found[name] for name in ("short_axis_um", "esf", "convexity", "aspect_ratio")]).all()
    assert not np.isinf(list(found.values())).any()


@given(arrays(bool, (9, 9), elements=st.booleans(), fill=st.nothing()).filter(np.any))
def test_any_mask_has_a_valid_outline_that_holds_exactly_its_pixels(mask):
    """Such masks are full of one-pixel necks and diagonal contacts."""
    piece = cv2.connectedComponents(mask.astype(np.uint8))[1] == 1
    found, outlines = measure(piece.astype(np.int32), 1)
    assert shapely.is_valid(outlines.polygons()).all()
    paint(canvas := np.zeros(mask.shape, int), outlines.polygons(), [1])
    assert (canvas == binary_fill_holes(piece)).all()
    assert found["area_um2"][0] == canvas.sum()


def test_chromatin_is_haematoxylin_alone():
    stripes = np.tile([0.5, 0.5, 1.0, 1.0], (20, 5))
    found = chromatin(from_density(stripes[..., None] * DYES[0] + 0.4 * DYES[1]), np.ones((20, 20), np.int32))
    assert [values[0] for values in found.values()] == pytest.approx([0.75, 0.25, 0.25], abs=0.02)
