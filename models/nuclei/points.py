"""Model-labelled outlines for images in which people marked only the centres."""

from dataclasses import replace

import cv2
import numpy as np

from lymphlake.models.nuclei.labelled import UNKNOWN, LabelledImage
from lymphlake.models.nuclei.segmenter import Segmenter

DOUBT_RADIUS_PX = 14


def outline_points(image: LabelledImage, segmenter: Segmenter) -> LabelledImage:
    """Keeps each outline that holds exactly one centre, with that centre's type. All disagreement is left
    unlabelled.
    """
    assert image.points is not None
    labels = segmenter(image.rgb).labels
    x, y = (np.clip(image.points[:, axis], 0, labels.shape[1 - axis] - 1) for axis in (0, 1))
    holder = labels[y, x]
    agreed = np.bincount(holder, minlength=labels.max() + 1) == 1
    agreed[0] = False
    types = np.full(len(agreed), UNKNOWN)
    types[holder] = image.points[:, 2]
    doubt = cv2.dilate(((labels > 0) & ~agreed[labels]).astype(np.uint8), np.ones((5, 5), np.uint8))
    for centre in np.column_stack([x, y])[holder == 0]:
        cv2.circle(doubt, centre.tolist(), DOUBT_RADIUS_PX, 1, cv2.FILLED)
    return replace(image, instances=np.where(agreed[labels], labels, np.where(doubt, UNKNOWN, 0)), types=types)
