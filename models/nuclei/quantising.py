"""Making the graph that `Int8Network` runs."""

import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lymphlake.models.nuclei.compact import CompactNet
from lymphlake.models.nuclei.int8 import GAINS, MEAN_COLOUR, packed
from lymphlake.models.runtime import folded

LARGEST_OUTPUT = 8.0


class _Packed(nn.Module):
    """The same function, of `packed` pixels: a 7 x 7 convolution of stride 2 is a 4 x 4 one of their blocks."""

    @torch.no_grad()
    def __init__(self, network: CompactNet) -> None:
        super().__init__()
        self.network = folded(network).cpu()
        trunk, head, gains = self.network.trunk, self.network.maps, torch.from_numpy(GAINS.repeat(4))
        assert trunk.conv1.bias is not None and head.bias is not None
        kernel = trunk.conv1.weight * trunk.scale
        blocks = F.pad(kernel, (1, 0, 1, 0)).reshape(-1, 3, 4, 2, 4, 2).permute(0, 3, 5, 1, 2, 4).flatten(1, 3)
        self.first = nn.Conv2d(12, len(kernel), 4)
        self.first.weight.copy_(blocks)
        self.first.bias = nn.Parameter(trunk.conv1.bias + (kernel * (MEAN_COLOUR[1] - trunk.mean)).sum(dim=(1, 2, 3)))
        head.weight, head.bias = nn.Parameter(head.weight * gains.view(-1, 1, 1, 1)), nn.Parameter(head.bias * gains)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        half = self.first((pixels.float() - MEAN_COLOUR[1]).permute(0, 3, 1, 2)).relu()
        blocks, types = self.network.decode(*self.network.trunk.from_half(half))
        return blocks.clamp(-LARGEST_OUTPUT, LARGEST_OUTPUT), types


def quantise(network: CompactNet, samples: Iterable[np.ndarray]) -> bytes:
    """Each layer's range is set by `samples`, which are batches of 8-bit pixels."""
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        batches = iter(samples)

        def get_next(self) -> dict | None:
            return next(({"packed": packed(batch)} for batch in self.batches), None)

    logging.disable(logging.WARNING)  # it advises a preparation that this graph does not need
    try:
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            plain, small = Path(folder, "plain.onnx"), Path(folder, "small.onnx")
            torch.onnx.export(
                _Packed(network).eval(),
                (torch.from_numpy(packed(np.zeros((1, 64, 64, 3), np.uint8))),),
                plain,
                input_names=["packed"],
                dynamic_axes={"packed": {0: "n", 1: "h", 2: "w"}},
                opset_version=17,
                dynamo=False,
            )
            quantization.quantize_static(
                plain,
                small,
                Samples(),
                per_channel=True,
                reduce_range=True,  # with 7-bit weights no processor's sums saturate
                activation_type=quantization.QuantType.QUInt8,
                op_types_to_quantize=["Conv", "Add", "Relu", "Clip", "MaxPool", "Resize"],
                extra_options={"CalibMovingAverage": True},
            )
            return small.read_bytes()
    finally:
        logging.disable(logging.NOTSET)
