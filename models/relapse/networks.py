"""Gated-attention pooling of tiles (Ilse et al. 2018), and its fusion with clinical data (Gao et al. 2016)."""

import torch
from torch import Tensor, nn

WIDTH, ATTENTION_WIDTH, CLINICAL_WIDTH, SKETCH_WIDTH = 128, 64, 32, 1024
DROPOUT = 0.25


class GatedAttention(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.compress = nn.Sequential(
            nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.content, self.gate = nn.Linear(WIDTH, ATTENTION_WIDTH), nn.Linear(WIDTH, ATTENTION_WIDTH)
        self.weigh = nn.Linear(ATTENTION_WIDTH, 1)

    def forward(self, bags: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Padded bags (patient, tile, feature) to one vector a patient, and the weight of each tile."""
        tiles = self.compress(bags)
        scores = self.weigh(self.content(tiles).tanh() * self.gate(tiles).sigmoid())[..., 0]
        attention = scores.masked_fill(~present, -torch.inf).softmax(dim=1)
        return (attention[:, None] @ tiles)[:, 0], attention


class CompactBilinear(nn.Module):
    """A count sketch of the outer product of two vectors, by FFT. Its hashes are buffers, so they are saved."""

    first: Tensor
    second: Tensor

    def __init__(self, first: int, second: int, width: int = SKETCH_WIDTH) -> None:
        super().__init__()
        for name, size in (("first", first), ("second", second)):
            signs = 2.0 * torch.randint(2, (size, 1)) - 1
            self.register_buffer(name, nn.functional.one_hot(torch.randint(width, (size,)), width) * signs)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return torch.fft.irfft(torch.fft.rfft(a @ self.first) * torch.fft.rfft(b @ self.second), n=self.first.shape[1])


class RelapseNet(nn.Module):
    """With no clinical inputs, the image model; with them, the fusion."""

    def __init__(self, n_tile_features: int, n_clinical: int = 0) -> None:
        super().__init__()
        self.sizes = (n_tile_features, n_clinical)
        self.pool, self.is_fused = GatedAttention(n_tile_features), n_clinical > 0
        if self.is_fused:
            self.embed = nn.Sequential(nn.Linear(n_clinical, CLINICAL_WIDTH), nn.Tanh())
            self.fuse = CompactBilinear(WIDTH + 1, CLINICAL_WIDTH + 1)
        self.classify = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(SKETCH_WIDTH if self.is_fused else WIDTH, 1))

    def forward(self, bags: Tensor, present: Tensor, clinical: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds of relapse, and each tile's attention."""
        x, attention = self.pool(bags, present)
        if self.is_fused:  # with a 1 appended to each, the product holds each side's own effect too
            x = self.fuse(*(nn.functional.pad(side, (0, 1), value=1.0) for side in (x, self.embed(clinical))))
        return self.classify(x)[:, 0], attention
