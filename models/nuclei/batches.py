"""Which crops the network is shown, and what it is taught on them."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy.ndimage import find_objects
from torch import Tensor

from lymphlake.models.nuclei.augment import distance_maps, random_crop, restain
from lymphlake.models.nuclei.crowds import crowded, rendered
from lymphlake.models.nuclei.labelled import UNKNOWN, LabelledImage
from lymphlake.models.nuclei.points import clicks, with_dots
from lymphlake.models.nuclei.weights import CELL_TYPES

CROP = 192
BATCH = 12
TYPE_STRIDE = 8
SHARES = {"outlined": 0.57, "crowded": 0.05, "rendered": 0.04, "pointed": 0.34}
N_RENDERED = 100
PLUMP_ASPECT = 1.7


def _teachable_types(image: LabelledImage) -> np.ndarray:
    """The image's types, less its plump connective nuclei.

    In the labelled sets a lone oval nucleus is mostly stromal; in lymphoma it is mostly tumour. Taught those, the
    network calls much of a lymphoma connective, and that drops out of the default population.
    """
    types = image.types.copy()
    for number, box in enumerate(find_objects(np.maximum(image.instances, 0)), start=1):
        if box is not None and types[number] == CELL_TYPES.index("connective"):
            narrow, wide = np.linalg.eigvalsh(np.cov(np.nonzero(image.instances[box] == number), bias=True))
            types[number] = UNKNOWN if wide < PLUMP_ASPECT**2 * narrow else types[number]
    return types


def batches(
    images: Sequence[LabelledImage], rng: np.random.Generator, dotted: float = 0
) -> Iterator[tuple[Tensor, ...]]:
    """Endless batches of pixels, instance ids, distance maps and types. A share `dotted` has a dot on each nucleus."""
    outlined = [image for image in images if image.points is None]
    pools = {
        "outlined": outlined,
        "crowded": [c for image in outlined for _ in range(2) if (c := crowded(image, rng))],
        "rendered": [rendered(rng) for _ in range(N_RENDERED)],
        "pointed": [image for image in images if image.points is not None],
    }
    members, chances = [], []
    for name, pool in pools.items():
        # Between drawing by area and by nuclei: sparse tissue teaches less, but it does teach what is no nucleus.
        worth = np.array([i.instances.size * (0.001 + (i.instances > 0).mean()) ** 0.35 for i in pool])
        members += pool
        chances += list(SHARES[name] * worth / worth.sum())
    taught = [_teachable_types(image) for image in members]
    while True:
        crops = []
        for index in rng.choice(len(members), BATCH, p=np.array(chances) / sum(chances)):
            rgb, ids = random_crop(members[index], CROP, rng)
            rgb = restain(rgb, ids > 0, rng)
            rgb = with_dots(rgb, clicks(ids, rng)) if rng.random() < dotted else rgb
            coarse = ids[TYPE_STRIDE // 2 :: TYPE_STRIDE, TYPE_STRIDE // 2 :: TYPE_STRIDE]
            crops.append((rgb, ids, distance_maps(ids), np.where(coarse > 0, taught[index][coarse], UNKNOWN)))
        yield tuple(torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
