"""The default network: a U-net on three ResNet18 stages, with HoVer-Net's three outputs."""

from torch import Tensor, nn
from torch.nn import functional as F

from lymphlake.models.nuclei.weights import CELL_TYPES
from lymphlake.models.resnet import Block, Trunk


def _conv(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False), nn.BatchNorm2d(outputs))


def _doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


class CompactNet(nn.Module):
    """RGB in 0-255, with sides that are multiples of 16, to `(maps, types)`.

    `maps` has the input's size and three channels: the nucleus logit, and the horizontal and vertical distance from
    the nucleus's centre, in -1..1. `types` holds class logits at an eighth of that size. No convolution runs at full
    size: the head predicts each 2 x 2 block from half size, which is what makes the network cheap.
    """

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.reduce16 = _conv(256, 128, 1)
        self.mix8 = _conv(128, 128, 3)
        self.reduce8 = _conv(128, 64, 1)
        self.mix4 = Block(64, 64)
        self.reduce4 = _conv(64, 32, 1)
        self.skip2 = _conv(64, 32, 1)
        self.mix2 = _conv(32, 32, 3)
        self.maps = nn.Conv2d(32, 12, 1)
        self.types = nn.Conv2d(128, len(CELL_TYPES), 1)

    def decode(self, half: Tensor, quarter: Tensor, eighth: Tensor, sixteenth: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs, with each 2 x 2 block of `maps` still as channels."""
        context = self.mix8(_doubled(self.reduce16(sixteenth)).add_(eighth).relu_()).relu_()
        x = self.mix4(_doubled(self.reduce8(context)).add_(quarter).relu_())
        x = self.mix2(self.skip2(half).add_(_doubled(self.reduce4(x))).relu_()).relu_()
        return self.maps(x), self.types(context)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        blocks, types = self.decode(*self.trunk(rgb))
        return F.pixel_shuffle(blocks, 2), types
