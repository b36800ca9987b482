"""Which crops the network is shown, and what it is taught on them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from scipy.ndimage import find_objects
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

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


class Batches(Dataset):
    """Pixels, nucleus masks, distance maps and types for each step. A share `dotted` has a dot on each nucleus.

    A batch follows from the seed and its step alone, so neither a resumed run nor the number of cores changes it.
    """

    def __init__(self, images: Sequence[LabelledImage], seed: int, size: int = BATCH, dotted: float = 0) -> None:
        self.seed, self.size, self.dotted = seed, size, dotted
        rng, outlined = np.random.default_rng(seed), [image for image in images if image.points is None]
        pools = {
            "outlined": outlined,
            "crowded": [c for image in outlined for _ in range(2) if (c := crowded(image, rng))],
            "rendered": [rendered(rng) for _ in range(N_RENDERED)],
            "pointed": [image for image in images if image.points is not None],
        }
        self.members: list[LabelledImage] = []
        chances = []
        for name, pool in pools.items():
            # Between drawing by area and by nuclei: sparse tissue teaches less, but it does teach what is no nucleus.
            worth = np.array([i.instances.size * (0.001 + (i.instances > 0).mean()) ** 0.35 for i in pool])
            self.members += pool
            chances += list(SHARES[name] * worth / worth.sum())
        self.chances = np.array(chances) / sum(chances)
        self.taught = [_teachable_types(image) for image in self.members]

    def __getitem__(self, step: int) -> tuple[Tensor, ...]:
        rng, crops = np.random.default_rng([self.seed, 1, step]), []
        for index in rng.choice(len(self.members), self.size, p=self.chances):
            rgb, ids = random_crop(self.members[index], CROP, rng)
            rgb = restain(rgb, ids > 0, rng)
            rgb = with_dots(rgb, clicks(ids, rng)) if rng.random() < self.dotted else rgb
            coarse = ids[TYPE_STRIDE // 2 :: TYPE_STRIDE, TYPE_STRIDE // 2 :: TYPE_STRIDE]
            types = np.where(coarse > 0, self.taught[index][coarse], UNKNOWN)
            crops.append((rgb, np.sign(ids).astype(np.int8), distance_maps(ids), types))
        return tuple(torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))

    def stream(self, steps: range, workers: int) -> DataLoader:
        """The batches of `steps` in order, made ahead by `workers` processes, or with none as they are asked for."""
        if not workers:
            return DataLoader(self, batch_size=None, sampler=steps)
        cv2.setNumThreads(0)  # the workers are forked so that they share the images, and its threads would not survive
        return DataLoader(
            self, None, sampler=steps, num_workers=workers, pin_memory=True, multiprocessing_context="fork"
        )
