"""Tile features. The relapse paper's are ImageNet ResNet18's first three stages, averaged over the tile."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

from lymphlake.errors import Refusal
from lymphlake.models.relapse.encoder_source import EncoderSource
from lymphlake.models.resnet import IMAGENET_MEAN, IMAGENET_STD, Trunk
from lymphlake.models.runtime import Runtime, best_device, has_bf16

Encoder = Callable[[np.ndarray], np.ndarray]
"""One tile's 8-bit RGB to its vector."""


def _paper(source: EncoderSource, fast: bool) -> Encoder:
    trunk = Trunk()
    trunk.load_imagenet(source.file)
    runtime = Runtime(trunk, fast)
    return lambda rgb: runtime(rgb[None])[-1].float().mean(dim=(2, 3))[0].cpu().numpy()


def _timm(source: EncoderSource) -> tuple[torch.nn.Module, dict]:
    try:
        import timm
    except (ImportError, RuntimeError) as error:
        raise Refusal(
            f"{source.settings.encoder}: a timm model needs timm, and a torchvision built for this torch ({error}). "
            "Install those, or export the model with torch.export and give the .pt2 file."
        ) from error
    network = timm.create_model(f"local-dir:{source.file.parent}", pretrained=True, num_classes=0).eval()
    return network, timm.data.resolve_model_data_config(network)


def _other(source: EncoderSource, fast: bool) -> Encoder:
    settings, device = source.settings, best_device()
    defaults = {"input_size": (3, 224, 224), "mean": IMAGENET_MEAN, "std": IMAGENET_STD}
    network, own = _timm(source) if source.kind == "timm" else (torch.export.load(source.file).module(), defaults)
    network, side = network.to(device), settings.input_px or own["input_size"][1]
    mean, std = (np.array(getattr(settings, name) or own[name], np.float32) for name in ("mean", "std"))

    @torch.inference_mode()
    def encode(rgb: np.ndarray) -> np.ndarray:
        pixels = (cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255) - mean) / std
        with torch.autocast(device.type, torch.bfloat16, enabled=fast and source.kind == "timm" and has_bf16(device)):
            features: Tensor = network(torch.from_numpy(pixels).permute(2, 0, 1)[None].to(device))
        if features.ndim != 2:
            raise Refusal(
                f"{settings.encoder}: gives the shape {tuple(features.shape)}, and must give a vector a tile."
            )
        return features[0].float().cpu().numpy()

    return encode


def load_encoder(source: EncoderSource, fast: bool = True) -> Encoder:
    return (_paper if source.kind == "paper" else _other)(source, fast)
