"""Pixels in, nuclei out, for any nucleus network."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor

from lymphlake.models.nuclei.compact import CompactNet
from lymphlake.models.nuclei.hovernet import WINDOWS, HoVerNet
from lymphlake.models.nuclei.instances import separate
from lymphlake.models.runtime import Runtime


@dataclass
class Nuclei:
    labels: np.ndarray
    """0 for background, then 1..n."""
    confidence: np.ndarray
    """Per nucleus, the mean probability that its pixels are nucleus."""
    type_probabilities: np.ndarray


def _with_glass(rgb: np.ndarray, before: int, multiple: int) -> np.ndarray:
    below, right = (before + -n % multiple for n in rgb.shape[:2])
    return cv2.copyMakeBorder(rgb, before, below, before, right, cv2.BORDER_CONSTANT, value=(245, 245, 245))


class Segmenter:
    """Takes RGB at 0.25 µm/px, of a size that fits in memory. `CompactNet` expects it stain-normalised."""

    def __init__(self, network: CompactNet | HoVerNet, fast: bool = True) -> None:
        self.window = WINDOWS[network.mode] if isinstance(network, HoVerNet) else None
        self.runtime = Runtime(network, fast)

    def _by_windows(self, rgb: np.ndarray, size: int, step: int) -> tuple[Tensor, ...]:
        padded = _with_glass(rgb, (size - step) // 2, step)
        rows, columns = (range(0, n, step) for n in rgb.shape[:2])
        outputs = [self.runtime(padded[None, y : y + size, x : x + size]) for y, x in product(rows, columns)]
        grids = (torch.cat(part).unflatten(0, (len(rows), len(columns))) for part in zip(*outputs, strict=True))
        return tuple(grid.permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)[None] for grid in grids)

    def predict(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The three maps, the type probabilities as (h, w, type), and how many pixels each of those stands for."""
        maps, types = (
            self._by_windows(rgb, *self.window) if self.window else self.runtime(_with_glass(rgb, 0, 16)[None])
        )
        stride = maps.shape[2] // types.shape[2]
        maps = maps[0, :, : rgb.shape[0], : rgb.shape[1]].to("cpu", torch.float32).contiguous()
        return maps.numpy(), types[0].float().softmax(dim=0).permute(1, 2, 0).contiguous().cpu().numpy(), stride

    def __call__(self, rgb: np.ndarray) -> Nuclei:
        return Nuclei(*separate(*self.predict(rgb)))
