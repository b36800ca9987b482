"""The tiler that every stage shares."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from lymphlake.imaging.slide import Box, Slide
from lymphlake.imaging.tissue import Tissue

TILE_UM = 256.0
"""512 px at 0.5 µm/px, and 1,024 px at 0.25."""


class Tile(NamedTuple):
    region_id: str
    box: Box
    tissue: Box
    """The part of the tile that holds its region's tissue. Only this is segmented."""
    tissue_mm2: float


def tissue_part(box: Box, tissue: Tissue, region: shapely.Geometry) -> Box | None:
    """The part of `box` that holds the tissue of `region`, if there is any."""
    part = box.within(Box.around(*region.bounds))
    # With a margin, since the mask is too coarse to show on which side of a seam a nucleus's centre lies.
    x, y = tissue.points(part.grown(tissue.shrink))
    if not len(x) or not region.intersects(shapely.box(*part.bounds)):
        return None
    return Box.around(x.min(), y.min(), x.max(), y.max()).grown(2 * tissue.shrink).within(part)


def tile_regions(
    slide: Slide, tissue: Tissue, regions: Mapping[str, shapely.Geometry], side_um: float = TILE_UM
) -> Iterator[Tile]:
    """Each region's tiles that hold tissue, row by row from its top left corner. Regions must lie within the slide."""
    side, pixel_mm2 = round(side_um / slide.mpp), (tissue.shrink * slide.mpp / 1000) ** 2
    for region_id, region in regions.items():
        shapely.prepare(region)
        left, top, right, bottom = Box.around(*region.bounds).bounds
        for y, x in product(range(top, bottom, side), range(left, right, side)):
            if part := tissue_part(box := Box(x, y, side, side), tissue, region):
                yield Tile(
                    region_id,
                    box,
                    part,
                    np.count_nonzero(shapely.contains_xy(region, *tissue.points(part))) * pixel_mm2,
                )


def region_pixels(slide: Slide, box: Box, region: shapely.Geometry, side: int) -> np.ndarray:
    """A square at `side` pixels, a multiple of 4. It is white outside its region, where the tissue may be another's."""
    rgb = cv2.resize(slide.read(box, slide.mpp * box.width / side), (side, side))
    if not region.covers(shapely.box(*box.bounds)):
        grid = (np.arange(side // 4) + 0.5) * 4 * box.width / side
        shapely.prepare(region)
        rgb[~shapely.contains_xy(region, box.x + grid, box.y + grid[:, None]).repeat(4, axis=0).repeat(4, axis=1)] = 255
    return rgb
