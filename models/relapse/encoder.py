"""The relapse paper's tile features: ImageNet ResNet18's first three stages, averaged over the tile."""

from pathlib import Path

import numpy as np

from lymphlake.models.resnet import Trunk
from lymphlake.models.runtime import Runtime


class Encoder:
    def __init__(self, weights: Path, fast: bool = True) -> None:
        trunk = Trunk()
        trunk.load_imagenet(weights)
        self.runtime = Runtime(trunk, fast)

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        """(N, H, W, 3) pixels to (N, 256)."""
        return self.runtime(rgb)[-1].float().mean(dim=(2, 3)).cpu().numpy()
