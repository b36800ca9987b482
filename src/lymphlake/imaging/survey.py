"""Deciding what to measure on a slide: its tiles, their quality, and the strength of its stain."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import shapely

from lymphlake.errors import Refusal
from lymphlake.imaging.ihc import counterstain
from lymphlake.imaging.patches import PatchFolder
from lymphlake.imaging.quality import PAPER_PATCH_UM, QUALITY_MPP, Look, inspect, passes_patch_filter, verdicts
from lymphlake.imaging.regions import WHOLE_SLIDE
from lymphlake.imaging.slide import Box, Slide, Unreadable
from lymphlake.imaging.stain import REFERENCE_DENSITY, stain_strength
from lymphlake.imaging.tiles import TILE_UM, Tile, tile_regions
from lymphlake.imaging.tissue import Tissue, glass_colour

Regions = Mapping[str, shapely.Geometry]

BOX_COLUMNS = ["x_px", "y_px", "width_px", "height_px"]
COARSEST_MPP = 1.1
FINE_MPP = 0.25
SMALLEST_LOOK_UM = 96
STAIN_WINDOW_UM, STAIN_WINDOWS = 64, 48
MIN_EMBEDDED_SHARE = 0.2


def regions_within(slide: Slide, annotated: Regions) -> Regions:
    """The annotated regions, cut to the slide; with none, the whole slide."""
    whole = shapely.box(*slide.box.bounds)
    cut = {name: shape.intersection(whole) for name, shape in annotated.items() if not shape.is_empty}
    if cut and not any(shape.area for shape in cut.values()):
        raise Refusal("has annotations that all lie outside it. They must be in this slide's level-0 pixels.")
    return {name: shape for name, shape in cut.items() if shape.area} if annotated else {WHOLE_SLIDE: whole}


def _look(slide: Slide, tile: Tile, is_ihc: bool) -> Look:
    margin = max(0, round(SMALLEST_LOOK_UM / slide.mpp) - min(tile.tissue[2:])) // 2
    try:
        return inspect(slide.read(tile.tissue.grown(margin).within(slide.box), QUALITY_MPP), is_ihc)
    except Unreadable:
        return Look(*[np.nan] * len(Look._fields))


def _strength(slide: Slide, tissue: Tissue, tiles: list[Tile], is_ihc: bool) -> np.ndarray:
    """From windows spread evenly over the tiles' tissue."""
    side, windows = round(STAIN_WINDOW_UM / slide.mpp), []
    for tile in tiles[:: max(1, len(tiles) // STAIN_WINDOWS)]:
        left, top, right, bottom = tile.tissue.bounds
        cells = (
            Box(x, y, side, side).within(tile.tissue)
            for y, x in product(range(top, bottom, side), range(left, right, side))
        )
        windows += [cell for cell in cells if len(tissue.points(cell)[0])]
    pixels = []
    for at in np.random.default_rng(0).permutation(len(windows))[:STAIN_WINDOWS]:
        with suppress(Unreadable):
            pixels.append(slide.read(windows[at], FINE_MPP).reshape(-1, 3))
    if is_ihc:
        glass = glass_colour(slide.overview(tissue.shrink)[0])
        return np.array(counterstain(np.concatenate(pixels or [np.full((1, 3), 255, np.uint8)]), glass))
    return stain_strength(np.concatenate(pixels)) if pixels else REFERENCE_DENSITY


def _frame(tiles: list[Tile]) -> pd.DataFrame:
    return pd.DataFrame(
        [(t.region_id, *t.box, t.tissue_mm2) for t in tiles], columns=["region_id", *BOX_COLUMNS, "tissue_mm2"]
    )


def _paper_patches(slide: Slide, tissue: Tissue, regions: Regions) -> pd.DataFrame:
    patches = []
    for patch in tile_regions(slide, tissue, regions, PAPER_PATCH_UM):
        with suppress(Unreadable):
            is_whole = regions[patch.region_id].covers(shapely.box(*patch.box.bounds))
            patches += [patch] if is_whole and passes_patch_filter(slide.read(patch.box, FINE_MPP)) else []
    return _frame(patches).assign(quality="ok", for_nuclei=True, for_embedding=False)


def survey(
    slide: Slide, tissue: Tissue, regions: Regions, paper: bool = False, is_ihc: bool = False
) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows of `tiles`, and the stain's strength: in three channels, or for IHC a `Counterstain`.

    With `paper`, nuclei come from DLBCL-Morph's patches instead.
    """
    if slide.mpp > COARSEST_MPP:
        raise Refusal(
            f"has a resolution (mpp) of {slide.mpp:.3g} µm per pixel, too coarse for nuclei. Scan at 20x or 40x."
        )
    tiles = list(tile_regions(slide, tissue, regions))
    looks = pd.DataFrame([_look(slide, tile, is_ihc) for tile in tiles], columns=list(Look._fields), dtype=float)
    frame = _frame(tiles).assign(focus=looks.focus, quality=verdicts(looks, is_ihc))
    frame["for_nuclei"] = is_good = frame.quality == "ok"
    looked_mm2 = np.array([tile.tissue.width * tile.tissue.height for tile in tiles]) * (slide.mpp / 1000) ** 2
    share = (
        np.minimum(looks.saturated_share * looked_mm2, frame.tissue_mm2.astype(float)).where(is_good, 0)
        / (TILE_UM / 1000) ** 2
    )
    # A region smaller than a tile still gets one.
    frame["for_embedding"] = (
        (share > 0)
        & (not is_ihc)
        & (share >= share.groupby(frame.region_id).transform("max").clip(upper=MIN_EMBEDDED_SHARE))
    )
    strength = _strength(slide, tissue, [tile for tile, good in zip(tiles, is_good, strict=True) if good], is_ihc)
    if paper and not isinstance(slide, PatchFolder) and len(tiles):
        patches = _paper_patches(slide, tissue, regions)
        frame = pd.concat([frame.assign(for_nuclei=False), *([patches] if len(patches) else [])], ignore_index=True)
    return frame.assign(tile_id=np.arange(1, len(frame) + 1)), strength
