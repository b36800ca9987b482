"""Pixels in, nuclei out, for any nucleus network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import cv2
import numpy as np

from lymphlake.models.nuclei.instances import separate
from lymphlake.models.nuclei.int8 import Int8Network

if TYPE_CHECKING:
    from lymphlake.models.nuclei.compact import CompactNet
    from lymphlake.models.nuclei.hovernet import HoVerNet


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
    """Takes RGB at 0.25 µm/px, of a size that fits in memory. The compact network expects it stain-normalised."""

    def __init__(self, network: Int8Network | CompactNet | HoVerNet, fast: bool = True) -> None:
        self.window: tuple[int, int] | None = None
        self._run: Callable[[np.ndarray], Sequence[np.ndarray]]
        if isinstance(network, Int8Network):
            self._run = network
            return
        from lymphlake.models.nuclei.hovernet import WINDOWS, HoVerNet
        from lymphlake.models.runtime import Runtime

        runtime, self.window = Runtime(network, fast), WINDOWS[network.mode] if isinstance(network, HoVerNet) else None
        self._run = lambda batch: [output.float().contiguous().cpu().numpy() for output in runtime(batch)]

    def _by_windows(self, rgb: np.ndarray, size: int, step: int) -> list[np.ndarray]:
        padded = _with_glass(rgb, (size - step) // 2, step)
        rows, columns = (range(0, n, step) for n in rgb.shape[:2])
        outputs = [self._run(padded[None, y : y + size, x : x + size]) for y, x in product(rows, columns)]
        lines = range(0, len(outputs), len(columns))
        return [np.block([list(part[at : at + len(columns)]) for at in lines]) for part in zip(*outputs, strict=True)]

    def _whole(self, rgb: np.ndarray, both_ways: bool) -> Sequence[np.ndarray]:
        padded = _with_glass(rgb, 0, 16)
        maps, types = self._run(padded[None])
        if both_ways:
            turned_maps, turned_types = (out[..., ::-1, ::-1] for out in self._run(cv2.flip(padded, -1)[None]))
            maps[:, 0] += turned_maps[:, 0]
            maps[:, 1:] -= turned_maps[:, 1:]  # the distances turn with the image
            maps /= 2
            types = (types + turned_types) / 2
        return maps, types

    def predict(self, rgb: np.ndarray, both_ways: bool = True) -> tuple[np.ndarray, np.ndarray, int]:
        """The three maps, the type probabilities as (h, w, type), and how many pixels each of those stands for.

        With `both_ways`, the compact network also sees the image upside down, and its two answers are averaged.
        """
        maps, types = self._by_windows(rgb, *self.window) if self.window else self._whole(rgb, both_ways)
        odds = np.exp(types[0] - types[0].max(axis=0))
        probabilities = np.ascontiguousarray((odds / odds.sum(axis=0)).transpose(1, 2, 0))
        own = np.ascontiguousarray(maps[0, :, : rgb.shape[0], : rgb.shape[1]])
        return own, probabilities, maps.shape[2] // types.shape[2]

    def __call__(self, rgb: np.ndarray, lean: float = 0, both_ways: bool = True) -> Nuclei:
        """`lean` is added to each pixel's log odds of being nucleus."""
        maps, types, stride = self.predict(rgb, both_ways)
        maps[0] += lean
        return Nuclei(*separate(maps, types, stride))
