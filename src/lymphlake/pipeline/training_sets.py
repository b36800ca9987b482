"""Folders of labelled nuclei, in the forms that `lymphlake train-nuclei` takes."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import shapely
from PIL import Image

from lymphlake.errors import Refusal
from lymphlake.imaging.outlines import paint
from lymphlake.imaging.slide import Box, Slide
from lymphlake.imaging.stain import normalise
from lymphlake.imaging.survey import regions_within, survey
from lymphlake.imaging.tissue import find_tissue
from lymphlake.ingest.drawings import read_drawings
from lymphlake.ingest.folder import walk
from lymphlake.ingest.slides import PLAIN_IMAGE, WHOLE_SLIDE
from lymphlake.models.nuclei.datasets import read_labelled, type_indices
from lymphlake.models.nuclei.labelled import MPP, UNKNOWN, LabelledImage

MASK_FOLDERS = ("instances", "labels", "masks")
LARGEST_NUCLEUS_UM2 = 600
"""A larger outline is a region within which every nucleus was labelled."""
CROP_UM, MARGIN_UM = 256, 4


def _drawn(slide: Slide, file: Path, strength: np.ndarray) -> Iterator[LabelledImage]:
    """Outside the labelled regions, or with none the box round the nuclei, nothing is taken to be known."""
    drawings = [drawing for drawing in read_drawings(file) if not drawing.shape.is_empty]
    is_nucleus = np.array([d.is_cell or d.shape.area * slide.mpp**2 < LARGEST_NUCLEUS_UM2 for d in drawings], bool)
    shapes, classes = (
        np.array([d.shape for d in drawings], object),
        pd.Series([d.label for d in drawings], dtype=object),
    )
    if not is_nucleus.any():
        raise Refusal("outlines no nuclei.")
    nuclei, types = shapes[is_nucleus], np.r_[UNKNOWN, type_indices(classes[is_nucleus])]
    regions = shapes[~is_nucleus] if not is_nucleus.all() else [shapely.box(*shapely.total_bounds(nuclei))]
    known, index, side = shapely.union_all(regions), shapely.STRtree(nuclei), round(CROP_UM / slide.mpp)
    for region in shapely.get_parts(known):
        extent = Box.around(*region.bounds).grown(round(MARGIN_UM / slide.mpp)).within(slide.box)
        for y in range(extent.y, extent.bounds[3], side):
            for box in (Box(x, y, side, side).within(extent) for x in range(extent.x, extent.bounds[2], side)):
                if not len(inside := index.query(shapely.box(*box.bounds))):
                    continue
                rgb = normalise(slide.read(box, MPP), strength)
                ids, scale = np.full(rgb.shape[:2], UNKNOWN, np.int32), np.array(rgb.shape[1::-1]) / box[2:]
                placed = shapely.transform(
                    np.array([region, *nuclei[inside]]), lambda xy, box=box, scale=scale: (xy - box[:2]) * scale
                )
                paint(ids, placed, np.r_[0, inside + 1])
                yield LabelledImage(f"{slide.path.stem} at {box.x},{box.y}", slide.path.stem, rgb, ids, types)


def _masked(slide: Slide, file: Path, strength: np.ndarray) -> Iterator[LabelledImage]:
    ids = np.asarray(Image.open(file)).astype(np.int32)
    if ids.shape != (slide.box.height, slide.box.width) or (ids.min() >= 0 and len(np.unique(ids)) <= 2):
        raise Refusal(
            f"must have one channel of {slide.box.width} by {slide.box.height} pixels, with a number of its "
            "own for each nucleus."
        )
    rgb = normalise(slide.read(slide.box, MPP), strength)
    ids = cv2.resize(ids, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    yield LabelledImage(slide.path.stem, slide.path.stem, rgb, ids, np.full(ids.max() + 1, UNKNOWN))


def read_training_set(folder: Path, mpp: float | None = None) -> list[LabelledImage]:
    """A set with an `images.csv`; or else images or slides, each with a GeoJSON or a label image of the same name."""
    if (folder / "images.csv").exists():
        return read_labelled(folder)
    files = list(walk(folder))
    pixels = [file for file in files if file.suffix.lower() in WHOLE_SLIDE + PLAIN_IMAGE]
    masks = {
        f.stem.removesuffix(".labels"): f
        for f in pixels
        if f.stem.endswith(".labels") or (f.parent.name in MASK_FOLDERS and f.parent != folder)
    }
    labels = masks | {file.stem: file for file in files if file.suffix.lower() in (".geojson", ".json")}
    images: list[LabelledImage] = []
    for path in (path for path in pixels if path not in masks.values()):
        if not (file := labels.get(path.stem) or labels.get(path.name)):
            continue
        try:
            with Slide(path, mpp) as slide:
                strength = survey(slide, find_tissue(slide)[0], regions_within(slide, {}))[1]
                images += (_masked if file in masks.values() else _drawn)(slide, file, strength)
        except Refusal as refusal:
            raise Refusal(f"{path} with {file.name}: {refusal}") from refusal
    if not images:
        raise Refusal(f"{folder}: has no image with a .geojson or a .labels.tif of the same name, and no images.csv.")
    if len({image.group for image in images}) == 1:  # from one slide, regions are all that can be held out
        for image in images:
            image.group = image.name
    return images
