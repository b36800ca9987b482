"""Finding the cores of a tissue microarray in its tissue mask. It needs no scale: their size is read off the mask."""

import cv2
import numpy as np
import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.imaging.grid import fit_grid
from lymphlake.imaging.tissue import Tissue

RADIUS = 10
"""Pixels: the mask is scaled so that a core has this radius."""
RING = 1.3
APART = 1.55
"""In radii: no two cores are nearer."""
LEAST_COVER, SOLID_COVER = 0.08, 0.3
"""The share of its disc that tissue covers in a scrap of a core, and in a core that is beyond doubt."""
MAX_SIDE = 2048
MAX_CORES = 3000
NO_CORES = pd.DataFrame(columns=["row", "col", "x_px", "y_px", "radius_px", "cover", "on_grid"])


def _disc(radius: float, reach: int) -> np.ndarray:
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    return np.clip(radius + 0.5 - np.hypot(x, y), 0, 1).astype(np.float32)


def _cover(mask: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The share of tissue in the disc about each pixel, and in the ring about that disc."""
    disc = _disc(radius, reach := int(RING * radius) + 1)
    kernels = (disc, _disc(RING * radius, reach) - disc)
    inside, around = (cv2.filter2D(mask, -1, k / k.sum(), borderType=cv2.BORDER_CONSTANT) for k in kernels)
    return inside, around


def _scaled(mask: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(mask, [max(1, round(n * scale)) for n in mask.shape[::-1]], interpolation=cv2.INTER_AREA)


def _peaks(response: np.ndarray, least: float, reach: int) -> tuple[np.ndarray, ...]:
    return np.nonzero((response >= cv2.dilate(response, np.ones((2 * reach + 1,) * 2))) & (response > least))


def _core_radius(mask: np.ndarray) -> float:
    """The radius at which the mask looks most like discs on glass."""

    def likeness(radius: float) -> float:
        inside, around = _cover(_scaled(mask, 5 / radius), 5)
        return radius * float(((inside - around)[_peaks(inside - around, 0.3, 4)] ** 4).sum())

    coarse = max(np.geomspace(max(2.5, max(mask.shape) / 220), max(3, min(mask.shape) / 2), 24), key=likeness)
    return float(max(coarse * np.geomspace(0.85, 1.18, 9), key=likeness))


def _without_lines(mask: np.ndarray) -> np.ndarray:
    """Less dust, hairs and the coverslip's edge, which are all thinner than a core."""
    solid = cv2.morphologyEx((mask > 0.25).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(solid)
    thickness = np.zeros(len(stats), np.float32)
    np.maximum.at(thickness, pieces.ravel(), cv2.distanceTransform(solid, cv2.DIST_L2, 3).ravel())
    length = stats[:, 2:4].max(axis=1)
    keep = (length < 4 * RADIUS) | (thickness > np.where(length < 10 * RADIUS, 0.55, 0.8) * RADIUS)
    keep[0] = False
    return mask * cv2.dilate(keep[pieces].astype(np.uint8), np.ones((3, 3), np.uint8))


def _discs(mask: np.ndarray) -> np.ndarray:
    """Rows of x, y and cover. The clearest cores are taken out first, so that the scraps beside them stand alone."""
    found, left = np.empty((0, 3)), mask.copy()
    for least in (0.55, SOLID_COVER, LEAST_COVER):
        inside, around = _cover(left, RADIUS)
        response = cv2.GaussianBlur(inside - 0.4 * around, (0, 0), 1.5)
        rows, columns = _peaks(response, 0.6 * least, 2)
        for at in np.argsort(-response[rows, columns], kind="stable"):
            x, y = columns[at], rows[at]
            if inside[y, x] >= least and (np.hypot(*(found[:, :2] - [x, y]).T) >= APART * RADIUS).all():
                found = np.vstack([found, [x, y, inside[y, x]]])
                cv2.circle(left, (int(x), int(y)), round(1.2 * RADIUS), 0, cv2.FILLED)
    return found


def find_cores(tissue: Tissue) -> pd.DataFrame:
    """`row`, `col`, `x_px`, `y_px`, `radius_px`, `cover` and `on_grid`, as the cores lie in the scan.

    A scrap counts as a core only where the grid has an empty place for it.
    """
    if not tissue.mask.any():
        return NO_CORES
    left, top, width, height = cv2.boundingRect(tissue.mask)
    mask = tissue.mask[top : top + height, left : left + width].astype(np.float32) / 255
    mask = _scaled(mask, shrunk := min(1, MAX_SIDE / max(mask.shape)))
    radius = _core_radius(mask)
    scaled = _scaled(mask, RADIUS / radius)
    discs = _discs(_without_lines(np.pad(scaled, RADIUS)))
    centres = (discs[:, :2] - RADIUS + 0.5) * [width / scaled.shape[1], height / scaled.shape[0]] + [left, top]
    cores = pd.DataFrame(centres * tissue.shrink, columns=["x_px", "y_px"])
    cores = cores.assign(radius_px=radius / shrunk * tissue.shrink, cover=discs[:, 2])
    if not (is_solid := discs[:, 2] >= SOLID_COVER).any():
        return NO_CORES
    if len(cores) > MAX_CORES:
        raise Refusal(f"has over the limit of {MAX_CORES:,} pieces of tissue, and seems to be no tissue microarray.")
    grid = fit_grid(cores[["x_px", "y_px"]].to_numpy(), is_solid)
    cores = cores.assign(row=grid.places[:, 0], col=grid.places[:, 1], on_grid=grid.on_grid)
    cores = cores.sort_values(["on_grid", "cover"], ascending=False, kind="stable")
    cores["on_grid"] &= ~cores.duplicated(["row", "col"])
    solid = cores[cores.cover >= SOLID_COVER]
    fits = cores.on_grid & cores.row.isin(solid.row) & cores.col.isin(solid.col)
    cores = cores[fits | (cores.cover >= SOLID_COVER)]
    cores = cores.assign(row=cores.row - cores.row.min(), col=cores.col - cores.col.min())
    return cores.sort_values(["row", "col"], kind="stable")[NO_CORES.columns].reset_index(drop=True)
