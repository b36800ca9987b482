"""Synthetic crowding. Lymphoma packs its nuclei closer than any labelled set does, so training makes its own."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from lymphlake.imaging.phantom import KINDS, Style, render
from lymphlake.imaging.stain import normalise
from lymphlake.models.nuclei.labelled import LabelledImage
from lymphlake.models.nuclei.weights import CELL_TYPES

SIDE = 448
PATCH = 72
ATTEMPTS = 2000
MAX_HIDDEN = 0.12


def _round_nuclei(image: LabelledImage) -> list[tuple[int, float, float]]:
    """Id and centre of each plump nucleus that is not stromal and is clear of the image's edge."""
    found = []
    for number, box in enumerate(find_objects(np.maximum(image.instances, 0)), start=1):
        if box is None or min(min(s.start, n - s.stop) for s, n in zip(box, image.instances.shape, strict=True)) < 3:
            continue
        longest = max(s.stop - s.start for s in box)
        is_plump = 12 <= longest <= 48 and (image.instances[box] == number).sum() > 0.5 * longest**2
        if is_plump and image.types[number] != CELL_TYPES.index("connective"):
            found.append((number, (box[1].start + box[1].stop) / 2, (box[0].start + box[0].stop) / 2))
    return found


def crowded(image: LabelledImage, rng: np.random.Generator) -> LabelledImage | None:
    """A part of `image` with its gaps filled by copies of its own nuclei; None if it has too few to copy."""
    donors = _round_nuclei(image)
    if len(donors) < 30 or min(image.instances.shape) < SIDE:
        return None
    top, left = (rng.integers(n - SIDE + 1) for n in image.instances.shape)
    rgb = image.rgb[top : top + SIDE, left : left + SIDE].astype(np.float32)
    instances = image.instances[top : top + SIDE, left : left + SIDE].copy()
    types = list(image.types)
    for _ in range(rng.integers(ATTEMPTS // 3, ATTEMPTS)):
        y, x = rng.integers(SIDE - PATCH, size=2)
        window = np.s_[y : y + PATCH, x : x + PATCH]
        if instances[y + PATCH // 2, x + PATCH // 2]:
            continue
        number, *centre = donors[rng.integers(len(donors))]
        matrix = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), rng.uniform(0.9, 1.35))
        matrix[:, 2] += PATCH / 2 - np.array(centre)
        shape = cv2.warpAffine(image.instances, matrix, (PATCH, PATCH), flags=cv2.INTER_NEAREST) == number
        free = instances[window] == 0
        if (shape & ~free).sum() > MAX_HIDDEN * shape.sum():
            continue
        # The blend reaches a little past the outline, so that the seam of the paste does not give the outline away.
        alpha = np.minimum(2 * cv2.GaussianBlur(shape.astype(np.float32), (0, 0), 1.3), 1) * free
        donor = cv2.warpAffine(image.rgb, matrix, (PATCH, PATCH), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        rgb[window] += alpha[..., None] * (donor - rgb[window])
        instances[window][shape & free] = len(types)
        types.append(image.types[number])
    return LabelledImage(image.name, image.group, np.rint(rgb).astype(np.uint8), instances, np.array(types))


def rendered(rng: np.random.Generator) -> LabelledImage:
    rgb, instances, kinds = render((SIDE, SIDE), Style.random(rng), rng)
    types = np.array([CELL_TYPES.index(kind) for kind in KINDS])[kinds]
    return LabelledImage("synthetic", "synthetic", normalise(rgb), instances, types)
