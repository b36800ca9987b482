"""HoVer-Net (Graham et al. 2019), `fast` and `original`. Layers are named as in the official checkpoints."""

from collections import OrderedDict
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Mode = Literal["fast", "original"]
Layers = list[tuple[str, nn.Module]]

WINDOWS: dict[Mode, tuple[int, int]] = {"fast": (256, 164), "original": (270, 80)}
"""Pixels in and out."""


def _named(layers: Layers) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, padding: int = 0, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)


def _activation(prefix: str, channels: int) -> Layers:
    return [(f"{prefix}bn", nn.BatchNorm2d(channels)), (f"{prefix}relu", nn.ReLU(inplace=True))]


def _middle(x: Tensor, like: Tensor) -> Tensor:
    """The centre of `x`, at the size of `like`."""
    top, left = (x.shape[2] - like.shape[2]) // 2, (x.shape[3] - like.shape[3]) // 2
    return x[:, :, top : top + like.shape[2], left : left + like.shape[3]]


class _Residual(nn.Module):
    """A stage of pre-activation ResNet50."""

    def __init__(self, inputs: int, width: int, count: int, stride: int) -> None:
        super().__init__()
        self.units = nn.ModuleList()
        for i in range(count):
            layers = _activation("preact/", 4 * width) if i else []
            layers += [("conv1", _conv(4 * width if i else inputs, width)), *_activation("conv1/", width)]
            if i == 0 and stride == 2:
                # TensorFlow's padding, on which the weights were trained: none before and one after.
                layers += [("conv2/pad", nn.ZeroPad2d((0, 1, 0, 1))), ("conv2", _conv(width, width, 3, stride))]
            else:
                layers += [("conv2", _conv(width, width, 3, padding=1))]
            self.units.append(_named([*layers, *_activation("conv2/", width), ("conv3", _conv(width, 4 * width))]))
        self.shortcut = _conv(inputs, 4 * width, stride=stride)
        self.blk_bna = _named(_activation("", 4 * width))

    def forward(self, x: Tensor) -> Tensor:
        carried = self.shortcut(x)
        for unit in self.units:
            x = carried = unit(x).add_(carried)
        return self.blk_bna(x)


class _Dense(nn.Module):
    def __init__(self, inputs: int, kernel: int, count: int) -> None:
        super().__init__()
        self.units = nn.ModuleList()
        for channels in range(inputs, inputs + 32 * count, 32):
            layers = [*_activation("preact_bna/", channels), ("conv1", _conv(channels, 128))]
            layers += [*_activation("conv1/", 128), ("conv2", _conv(128, 32, kernel, groups=4))]
            self.units.append(_named(layers))
        self.blk_bna = _named(_activation("", inputs + 32 * count))

    def forward(self, x: Tensor) -> Tensor:
        for unit in self.units:
            new = unit(x)
            x = torch.cat([_middle(x, new), new], dim=1)
        return self.blk_bna(x)


def _branch(outputs: int, kernel: int) -> nn.Sequential:
    def stage(inputs: int, count: int) -> nn.Sequential:
        width = inputs // 4
        dense = _Dense(width, kernel, count)
        return _named(
            [("conva", _conv(inputs, width, kernel)), ("dense", dense), ("convf", _conv(2 * width, 2 * width))]
        )

    last = _named([("conva", _conv(256, 64, kernel, padding=kernel // 2))])
    head = _named([*_activation("", 64), ("conv", nn.Conv2d(64, outputs, 1))])
    return _named([("u3", stage(1024, 8)), ("u2", stage(512, 4)), ("u1", last), ("u0", head)])


class HoVerNet(nn.Module):
    """RGB in 0-255 to `(maps, types)`, as `CompactNet` gives them, but for the window's centre and at full size."""

    def __init__(self, mode: Mode, n_types: int) -> None:
        """`n_types` does not count the background, and is 0 for a checkpoint with no type branch."""
        super().__init__()
        self.mode = mode
        self.conv0 = _named([("/", _conv(3, 64, 7, padding=3 if mode == "fast" else 0)), *_activation("", 64)])
        self.d0, self.d1 = _Residual(64, 64, 3, 1), _Residual(256, 128, 4, 2)
        self.d2, self.d3 = _Residual(512, 256, 6, 2), _Residual(1024, 512, 3, 2)
        self.conv_bot = _conv(2048, 1024)
        outputs = ({"tp": n_types + 1} if n_types else {}) | {"np": 2, "hv": 2}
        self.decoder = nn.ModuleDict({name: _branch(n, 3 if mode == "fast" else 5) for name, n in outputs.items()})

    def branches(self, rgb: Tensor) -> dict[str, Tensor]:
        full = self.d0(self.conv0(rgb / 255))
        half = self.d1(full)
        quarter = self.d2(half)
        bottom = self.conv_bot(self.d3(quarter))
        out = {}
        for name, branch in self.decoder.items():
            *stages, head = branch.children()
            x = bottom
            for stage, skip in zip(stages, (quarter, half, full), strict=True):
                x = F.interpolate(x, scale_factor=2.0, mode="nearest")
                x = stage(x.add_(_middle(skip, x)))
            out[name] = head(x)
        return out

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        out = self.branches(rgb)
        logit = out["np"][:, 1:] - out["np"][:, :1]
        return torch.cat([logit, out["hv"]], dim=1), out["tp"][:, 1:] if "tp" in out else torch.zeros_like(logit)
