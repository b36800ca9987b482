"""Measuring shapes, beside scikit-image's regionprops for the properties that it has too."""

import numpy as np
from PIL import Image
from skimage.measure import label, regionprops_table

from benchmarks.common import DATA, timed
from lymphlake.imaging.shapes import measure

PROPERTIES = (
    "area",
    "centroid",
    "perimeter",
    "area_convex",
    "area_bbox",
    "equivalent_diameter_area",
    "axis_major_length",
)
PROPERTIES += ("axis_minor_length", "eccentricity", "solidity", "extent", "feret_diameter_max")

labels = label(np.asarray(Image.open(DATA / "nuclei/monuseg/instances/TCGA-KB-A93J-01A-01-TS1.png"))).astype(np.int32)
ours, theirs = (
    timed(lambda: measure(labels, 0.25), 5)[0],
    timed(lambda: regionprops_table(labels, properties=PROPERTIES), 2)[0],
)
print(
    f"Shapes of {labels.max():,} nuclei: {1e6 * ours / labels.max():.1f} µs each for all features, "
    f"{theirs / ours:.0f} times regionprops"
)
