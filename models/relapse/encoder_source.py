"""Which tile encoder a setting means. Nothing here needs torch, so that planning stays quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from lymphlake.keys import content_key, file_id
from lymphlake.models.hub import IMAGENET_WEIGHTS, locate_weights
from lymphlake.settings import Settings

Rgb = tuple[float, float, float]


class EncoderSettings(Settings):
    weights: str = IMAGENET_WEIGHTS
    """For the paper's encoder: ImageNet ResNet18, as a name on the hub, a folder with model.safetensors, or that
    file.
    """
    encoder: str | None = None
    """Another encoder: a timm model's name on the hub or its folder, or a program saved by `torch.export` (.pt2)."""
    input_px: PositiveInt | None = None
    mean: Rgb | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    """With `mean` and `input_px`, for another encoder. A timm model states its own; a .pt2 file defaults to
    ImageNet's.
    """


@dataclass(frozen=True)
class EncoderSource:
    kind: Literal["paper", "timm", "exported"]
    file: Path
    id: str
    """Every embedding carries it."""
    settings: EncoderSettings


def find_encoder(settings: EncoderSettings) -> EncoderSource:
    if settings.encoder is None:
        return EncoderSource("paper", file := locate_weights(settings.weights), file_id(file, "resnet18"), settings)
    is_exported = settings.encoder.endswith(".pt2")
    name = settings.encoder if "/" in settings.encoder or is_exported else f"timm/{settings.encoder}"
    file = locate_weights(name)
    if not is_exported:
        locate_weights(name, "config.json")
    variant = content_key(settings.input_px, settings.mean, settings.std)[:4]
    return EncoderSource(
        "exported" if is_exported else "timm", file, f"{file_id(file, Path(name).name)}-{variant}", settings
    )
