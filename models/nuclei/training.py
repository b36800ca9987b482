"""The training loop."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.overrides import TorchFunctionMode

from lymphlake.models.nuclei.compact import CompactNet
from lymphlake.models.nuclei.labelled import UNKNOWN
from lymphlake.models.runtime import best_device, has_bf16

DICE_SMOOTHING_PX = 400
"""Dice is taken per crop, so that sparse tissue counts. About one nucleus's area keeps an empty crop's term small."""


def loss(maps: Tensor, logits: Tensor, mask: Tensor, distances: Tensor, types: Tensor) -> Tensor:
    """HoVer-Net's terms: cross-entropy and Dice on the mask, error and gradient error on the distances, and types."""
    inside, known = (mask > 0).float(), (mask != UNKNOWN).float()
    probability = maps[:, 0].sigmoid() * known
    missed, marked = (probability - inside).abs().sum((1, 2)), (probability + inside).sum((1, 2))
    total = 3 * F.binary_cross_entropy_with_logits(maps[:, 0], inside, known)
    total = total + 2 * (missed / (marked + DICE_SMOOTHING_PX)).mean()
    error, pixels = maps[:, 1:] - distances, inside.sum() + 1
    total += (F.smooth_l1_loss(maps[:, 1:], distances, reduction="none", beta=0.2) * inside[:, None]).sum() / pixels * 2
    across = (error[:, 0, :, 3:] - error[:, 0, :, :-3]).square() * inside[:, :, 3:] * inside[:, :, :-3]
    down = (error[:, 1, 3:] - error[:, 1, :-3]).square() * inside[:, 3:] * inside[:, :-3]
    total += 2 * (across.sum() + down.sum()) / pixels
    mistyped = F.cross_entropy(logits, types, ignore_index=UNKNOWN, reduction="sum", label_smoothing=0.05)
    return total + 0.4 * mistyped / ((types != UNKNOWN).sum() + 1)


class _InFloat32(TorchFunctionMode):
    """Muon asks for bfloat16 on any machine. Where that is emulated, it would be four fifths of a step's time."""

    def __torch_function__(self, func: Callable, types: object, args: tuple = (), kwargs: dict | None = None) -> object:
        options = {name: torch.float32 if value is torch.bfloat16 else value for name, value in (kwargs or {}).items()}
        return func(*args, **options)


class Trainer:
    """Muon on the hidden convolutions and AdamW on the rest, with a running average of the weights as the result."""

    def __init__(self, network: CompactNet, steps: int, rate: float) -> None:
        device = best_device()
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.steps, self.rate, self.device, self.bf16, self.step = steps, rate, device, has_bf16(device), 0
        self.average = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(1 - min(0.1, 25 / steps)), use_buffers=True
        )
        self.hidden = [p for p in network.parameters() if p.ndim == 4 and min(p.shape[:2]) >= 32]
        self.matrices = [self._as_matrix(p.detach()) for p in self.hidden]
        others = [p for p in network.parameters() if not any(p is h for h in self.hidden)]
        self.optimisers = [
            torch.optim.Muon(self.matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.01, fused=True),
        ]

    @staticmethod
    def _as_matrix(kernel: Tensor) -> Tensor:
        """Muon takes matrices. In channels-last order this is a view, so its updates land in the kernel."""
        return kernel.permute(0, 2, 3, 1).reshape(len(kernel), -1)

    def advance(self, batch: tuple[Tensor, ...]) -> None:
        rgb, *targets = (part.to(self.device, non_blocking=True) for part in batch)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            maps, logits = self.network(rgb.permute(0, 3, 1, 2).float())
        value = loss(maps.float().contiguous(), logits.float(), *targets)
        self.network.zero_grad()
        value.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 3.0)
        for matrix, kernel in zip(self.matrices, self.hidden, strict=True):
            assert kernel.grad is not None
            matrix.grad = self._as_matrix(kernel.grad)
        self.step += 1
        warm_up, cool_down = self.step / min(100, self.steps / 10), (1.01 - self.step / self.steps) / 0.7
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.rate * min(warm_up, 1, cool_down)
            with nullcontext() if self.bf16 else _InFloat32():
                optimiser.step()
        self.average.update_parameters(self.network)

    def _parts(self) -> tuple[torch.nn.Module | torch.optim.Optimizer, ...]:
        return self.network, self.average, *self.optimisers

    def save(self, file: Path) -> None:
        partial = file.with_suffix(".partial")
        torch.save({"step": self.step, "parts": [part.state_dict() for part in self._parts()]}, partial)
        partial.replace(file)

    def resume(self, file: Path) -> None:
        stored = torch.load(file, self.device, weights_only=True)
        self.step = stored["step"]
        for part, state in zip(self._parts(), stored["parts"], strict=True):
            part.load_state_dict(state)
