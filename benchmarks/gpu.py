"""Nuclei on a GPU, beside the same machine's cores alone."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.common import COMMAND, command, timed
from benchmarks.nuclei import MM2_PER_PIXEL, STAGES, crowded_slide
from lymphlake.lake.store import Lake
from lymphlake.models.devices import visible_gpus
from lymphlake.models.nuclei.weights import find_weights
from lymphlake.pipeline.segmenting import load_segmenter
from tests.support import load, value


def main():
    if not visible_gpus():
        print("There is no GPU to time.")
        return
    print(f"{torch.cuda.get_device_name()} and {os.cpu_count()} cores")
    tile = np.random.default_rng(0).integers(0, 256, (1120, 1120, 3), np.uint8)
    seconds, _ = timed(partial(load_segmenter(find_weights())[0].predict, tile), 10)
    print(f"The network alone, from one thread: {seconds / (1024**2 * MM2_PER_PIXEL):.3f} s/mm²")
    with TemporaryDirectory() as name:
        folder = Path(name)
        areas = {
            size: crowded_slide(folder / size, *grid) for size, grid in {"start": (4, 4), "large": (16, 20)}.items()
        }
        for where, hidden in (("the GPU", {}), ("the cores alone", {"CUDA_VISIBLE_DEVICES": ""})):
            segment = partial(command, COMMAND, "segment", "--out", folder / "out", env=os.environ | hidden)
            _, short, long = (
                timed(partial(segment, folder / size / "slides/a.tif"))[0] for size in ("start", "start", "large")
            )
            per_mm2 = (long - short) / (areas["large"] - areas["start"])
            print(f"`lymphlake segment` on {where}: {per_mm2:.2f} s/mm², after {short:.0f} s for the first mm²")
        lake = Lake(folder / "lake")
        _, seconds = (timed(partial(load, lake, folder / size, STAGES))[0] for size in areas)
        count = value(lake, "select count(*) from nuclei where cohort = 'large'")
        print(f"In the lake, {areas['large']:.0f} mm², {count:,} nuclei: {seconds / areas['large']:.2f} s/mm²")


if __name__ == "__main__":
    main()
