"""Finding weights: a file, a folder, or a name on the Hugging Face hub."""

from pathlib import Path

from lymphlake.errors import Refusal

IMAGENET_WEIGHTS = "timm/resnet18.tv_in1k"
"""ResNet18 under torchvision's names. `resnet18.a1_in1k` has the same names, and other values."""


def locate_weights(source: str, filename: str = "model.safetensors") -> Path:
    """The local file for `source`. A hub file is downloaded once; after that the network is not used."""
    path = Path(source).expanduser()
    if path.is_dir():
        path /= filename
    if path.is_file():
        return path

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(source, filename)
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, filename))
    except Exception as error:  # the hub client raises from several unrelated families
        raise Refusal(
            f"{source}: {filename} is not on this machine and could not be fetched from the hub "
            f"({type(error).__name__}). Download it elsewhere and give its path instead."
        ) from error
