"""Model-labelled outlines for images in which people marked only the centres.

A network that outlined them unaided would pass its own misses on as background. So the centres are painted on the image
as dots, for a network that has learned, on outlined images, to give each dot its nucleus.
"""

from dataclasses import replace

import cv2
import numpy as np

from lymphlake.models.nuclei.labelled import UNKNOWN, LabelledImage
from lymphlake.models.nuclei.metrics import centres
from lymphlake.models.nuclei.segmenter import Segmenter

DOT_COLOUR, DOT_RADIUS_PX = (0, 255, 0), 2
CLICK_ERROR = 0.12
"""How far from a nucleus's centre a person clicks, as a share of the root of its area."""
DOUBT_RADIUS_PX = 18


def clicks(instances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Where a person might mark each nucleus, as rows of x and y."""
    known = np.maximum(instances, 0)
    ids, exact = centres(known)
    return rng.normal(exact, CLICK_ERROR * np.sqrt(np.bincount(known.ravel())[ids, None])).round().astype(int)


def with_dots(rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
    dotted = rgb.copy()
    for point in points[:, :2].tolist():
        cv2.circle(dotted, point, DOT_RADIUS_PX, DOT_COLOUR, cv2.FILLED)
    return dotted


def outline_points(image: LabelledImage, segmenter: Segmenter) -> LabelledImage:
    """Keeps each outline that holds exactly one centre, with that centre's type.

    The other outlines and the other centres are left unlabelled.
    """
    assert image.points is not None
    labels = segmenter(with_dots(image.rgb, image.points)).labels
    x, y = (np.clip(image.points[:, axis], 0, labels.shape[1 - axis] - 1) for axis in (0, 1))
    holder = labels[y, x]
    agreed = np.bincount(holder, minlength=labels.max() + 1) == 1
    agreed[0] = False
    types = np.full(len(agreed), UNKNOWN)
    types[holder] = image.points[:, 2]
    kept = agreed[labels]
    doubt = cv2.dilate(((labels > 0) & ~kept).astype(np.uint8), np.ones((5, 5), np.uint8))
    for centre in np.column_stack([x, y])[holder == 0]:
        cv2.circle(doubt, centre.tolist(), DOUBT_RADIUS_PX, 1, cv2.FILLED)
    return replace(image, instances=np.where(kept, labels, np.where(doubt, UNKNOWN, 0)), types=types)
