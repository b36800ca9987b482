"""Which GPUs there are. A machine without NVIDIA's driver is known without the seconds that importing torch takes."""

import os
import shutil
from functools import cache


@cache
def visible_gpus() -> tuple[str, ...]:
    """Each as `CUDA_VISIBLE_DEVICES` would name it."""
    if not shutil.which("nvidia-smi") or (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) == "":
        return ()
    import torch

    count = torch.cuda.device_count()
    return tuple(chosen.split(",")[:count] if chosen else map(str, range(count)))
