"""Size and shape of every nucleus in a label image, from its boundary alone.

The columns are described in the `nuclei` schema. What is undefined, as for a line or a single pixel, is NaN.
"""

import numba
import numpy as np
from scipy.special import ellipe

from lymphlake.imaging.ellipses import fit_ellipses
from lymphlake.imaging.hulls import calipers, hulls, row_extents
from lymphlake.imaging.outlines import RIGHT_X, RIGHT_Y, Outlines, ring_neighbours, select_rings, trace

CENTRES = np.array([[0.5, 0.5]])
CORNERS = np.array([[0.0, 0.0], [0.0, 1.0]])
EDGE_MIDDLES = np.array([[0.5, 0.0], [0.0, 0.5], [0.5, 1.0]])


@numba.njit(cache=True, nogil=True)
def _moments(steps: np.ndarray, starts: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """The integrals of 1, x, y, xx, yy and xy over each nucleus, from its box's corner, by Green's theorem."""
    out = np.zeros((len(corner), 6))
    for i in range(len(corner)):
        for at in range(starts[i], starts[i + 1]):
            if steps[at, 2] % 2:
                sign = 2 - steps[at, 2]
                x, y = steps[at, 0] - corner[i, 0], steps[at, 1] - corner[i, 1] + sign / 2
                terms = (x * 1.0, x * x / 2, x * y, x**3 / 3, x * (y * y + 1 / 12), x * x * y / 2)
                for k in range(6):
                    out[i, k] += sign * terms[k]
    return out


def _area_and_length(points: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (x, y), (next_x, next_y) = points.T, points[ring_neighbours(starts)[1]].T
    length = np.sqrt((next_x - x) ** 2 + (next_y - y) ** 2)
    return np.add.reduceat(x * next_y - y * next_x, starts[:-1]) / 2, np.add.reduceat(length, starts[:-1])


def _pixel_contours(steps: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres of the pixels along each boundary, as OpenCV's `findContours` visits them."""
    turned_right = (steps[:, 2] - steps[ring_neighbours(starts)[0], 2]) % 4 == 1
    keep = ~turned_right  # a right turn goes round the same pixel
    keep[starts[:-1][np.diff(starts) == 4]] = True
    kept = steps[keep]
    return kept[:, :2] + (np.column_stack([RIGHT_X, RIGHT_Y]) + 0.5)[kept[:, 2]], select_rings(starts, keep)


def _degrees(radians: np.ndarray, period: int) -> np.ndarray:
    return (np.round(np.degrees(radians), 6) + 90) % period - 90


def measure(labels: np.ndarray, mpp: float) -> tuple[dict[str, np.ndarray], Outlines]:
    """The features and outlines of labels 1..n. `x_px`, `y_px` and the outlines are in the pixels of `labels`."""
    steps, starts = trace(labels, int(labels.max()))
    outlines = Outlines.from_steps(steps, starts)
    bounds = outlines.bounds().astype(np.int64)
    corner, (box_width, box_height) = bounds[:, :2], (bounds[:, 2:] - bounds[:, :2]).T
    area, *integrals = _moments(steps, starts, corner).T
    x, y, xx, yy, xy = (integral / area for integral in integrals)
    # Less 1/12, a pixel's own spread: these are the moments of the pixels' centres, as scikit-image takes them.
    xx, yy, xy = xx - x * x - 1 / 12, yy - y * y - 1 / 12, xy - x * y
    major, minor = (4 * np.sqrt(((xx + yy + sign * np.hypot(xx - yy, 2 * xy)) / 2).round(9)) for sign in (1, -1))

    contours = _pixel_contours(steps, starts)
    perimeter = _area_and_length(*contours)[1] + np.pi
    ellipse_x, ellipse_y, short, long = fit_ellipses(*contours, corner + np.column_stack([x, y])).T
    ellipse_area, ellipse_perimeter = np.pi * short * long / 4, 2 * long * ellipe(1 - (short / long) ** 2)

    row_starts = np.r_[0, np.cumsum(box_height)]
    extents = row_extents(steps, starts, np.ascontiguousarray(corner[:, 1]), row_starts)
    hull = hulls(extents, row_starts, CENTRES)
    hull_area, hull_length = _area_and_length(*hull)
    convex_area = _area_and_length(*hulls(extents, row_starts, EDGE_MIDDLES))[0]
    min_feret, min_angle, max_feret, max_angle = calipers(*hulls(extents, row_starts, CORNERS))[:, :4].T
    rect_x, rect_y, direction, along, across = calipers(*hull)[:, 4:].T
    rotation = _degrees(direction, 90)
    is_along = np.isclose(_degrees(direction, 180), rotation)

    lengths = {
        "perimeter": perimeter,
        "equivalent_diameter": np.sqrt(4 * area / np.pi),
        "major_axis": major,
        "minor_axis": minor,
        "short_axis": short,
        "long_axis": long,
        "ellipse_perimeter": ellipse_perimeter,
        "min_feret": min_feret,
        "max_feret": max_feret,
        "rect_width": np.where(is_along, along, across),
        "rect_height": np.where(is_along, across, along),
        # DLBCL-Morph counts these from the centre of the box's first pixel.
        "rect_center_x": rect_x - corner[:, 0] - 0.5,
        "rect_center_y": rect_y - 0.5,
        "ellipse_center_x": ellipse_x - corner[:, 0] - 0.5,
        "ellipse_center_y": ellipse_y - corner[:, 1] - 0.5,
    }
    areas = {"area": area, "convex_area": convex_area, "box_area": box_width * box_height}
    areas |= {"ellipse_area": ellipse_area, "hull_area": hull_area}
    with np.errstate(all="ignore"):
        ratios = {
            "eccentricity": np.sqrt(1 - (minor / major) ** 2),
            "solidity": (area - 0.5) / convex_area,  # the outline cuts half a pixel off the corners, in all
            "extent": area / areas["box_area"],
            "circularity": np.minimum(4 * np.pi * area / perimeter**2, 1),
            "aspect_ratio": np.where(minor > 0, major / minor, np.nan),
            "perimeter_ratio": (hull_length + np.pi) / perimeter,
            "esf": short / long,
            "csf": 4 * np.pi * ellipse_area / ellipse_perimeter**2,
            "sf1": short / max_feret,
            "sf2": min_feret / max_feret,
            "elongation": max_feret / min_feret,
            "convexity": np.sqrt(ellipse_area / hull_area),
        }
    features = {"x_px": corner[:, 0] + x, "y_px": corner[:, 1] + y, "rotate_angle_deg": rotation, **ratios}
    features |= {"min_feret_angle_deg": _degrees(min_angle, 180), "max_feret_angle_deg": _degrees(max_angle, 180)}
    features |= {f"{name}_um": value * mpp for name, value in lengths.items()}
    return features | {f"{name}_um2": value * mpp**2 for name, value in areas.items()}, outlines
