"""Running a convolutional network as fast as this machine allows."""

import copy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Where it is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def folded[Network: nn.Module](network: Network) -> Network:
    """A copy with each batch norm merged into the convolution declared before it, which in our networks is its
    input.
    """
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, nn.Identity())
    return network


class Runtime:
    """A copy of `network`, for inference. With `fast` off it is the eager float32 reference."""

    def __init__(self, network: nn.Module, fast: bool = True) -> None:
        self.device = best_device()
        self.dtype = torch.bfloat16 if fast and has_bf16(self.device) else torch.float32
        self.layout = torch.channels_last if fast else torch.contiguous_format
        self.network = folded(network) if fast else copy.deepcopy(network).eval()
        self.network.to(self.device, self.dtype, memory_format=self.layout)  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, rgb: np.ndarray) -> tuple[Tensor, ...]:
        """The network's outputs for a batch of 8-bit pixels, (N, H, W, 3)."""
        batch = torch.from_numpy(rgb).to(self.device).permute(0, 3, 1, 2)
        return self.network(batch.to(self.dtype, memory_format=self.layout))
