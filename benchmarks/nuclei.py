"""Seconds per mm² from slide to Parquet, on crowded real tissue, beside eager fp32 and TIAToolbox's HoVer-Net.

Set TIATOOLBOX_PYTHON to the interpreter of the environment that install_tiatoolbox.sh builds.
"""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

from benchmarks.common import COMMAND, DATA, command, timed, watched
from lymphlake.demo.slides import write_pyramid
from lymphlake.imaging.chromatin import chromatin
from lymphlake.imaging.shapes import measure
from lymphlake.imaging.slide import Box, Slide
from lymphlake.imaging.stain import normalise
from lymphlake.imaging.survey import regions_within, survey
from lymphlake.imaging.tissue import find_tissue
from lymphlake.lake.store import Lake
from lymphlake.models.nuclei.hovernet import WINDOWS
from lymphlake.models.nuclei.instances import separate
from lymphlake.models.nuclei.segmenter import Segmenter
from lymphlake.models.nuclei.weights import find_weights, load_network
from lymphlake.models.runtime import Runtime
from lymphlake.pipeline.segmenting import load_segmenter
from tests.support import load, value

CROWDED = ("HE-7129", "HE-7130", "KB-A93J", "RD-A8N9")
STAGES = ("tissue", "tiles", "nuclei")
MM2_PER_PIXEL = 0.25**2 / 1e6


def crowded_slide(folder, rows, columns):
    """MoNuSeg's four most crowded images, tiled. Returns the area in mm²."""
    images = [np.asarray(Image.open(next(DATA.glob(f"nuclei/monuseg/images/*{name}*")))) for name in CROWDED]
    write_pyramid(
        folder / "slides/a.tif",
        np.vstack([np.hstack([images[(r + c) % 4] for c in range(columns)]) for r in range(rows)]),
    )
    return rows * columns * 1e6 * MM2_PER_PIXEL


def by_stage(path, area):
    """Each step alone on one core, for a tile with its halo."""
    torch.set_num_threads(1)
    slide, network, window = Slide(path), load_network(find_weights())[0], Box(1000, 1000, 1120, 1120)
    seconds, (tissue, _) = timed(lambda: find_tissue(slide))
    per_mm2 = {"tissue mask": seconds / area}
    seconds, (_, strength) = timed(lambda: survey(slide, tissue, regions_within(slide, {})))
    per_mm2["tiles, quality and stain"] = seconds / area

    def step(name, work):
        seconds, result = timed(work, 4)
        per_mm2[name] = seconds / (1024**2 * MM2_PER_PIXEL)
        return result

    raw = step("reading", lambda: Slide(path).read(window, 0.25))
    rgb, fast, eager = (
        step("normalising", lambda: normalise(raw, strength)),
        load_segmenter(find_weights())[0],
        Segmenter(network, fast=False),
    )
    maps = step("network", lambda: fast.predict(rgb))
    labels = step("separating nuclei", lambda: separate(*maps))[0]
    step("shapes and chromatin", lambda: (measure(labels, 0.25), chromatin(rgb, labels)))
    step("(the network in torch, on its fast path)", partial(Segmenter(network).predict, rgb))
    step("(the network in eager fp32)", lambda: eager.predict(rgb))
    print("Core-seconds per mm²:", *(f"\n  {name}: {seconds:.2f}" for name, seconds in per_mm2.items()))


def hovernet_peer(folder):
    """TIAToolbox's seconds per mm² for `fast`, having checked our HoVer-Net against it."""
    if not (python := os.environ.get("TIATOOLBOX_PYTHON")):
        print("TIATOOLBOX_PYTHON is not set, so there is no comparison with HoVer-Net.")
        return None
    command(python, "-I", Path(__file__).with_name("peer_hovernet.py"), folder)
    torch.set_num_threads(os.cpu_count())
    for mode, (_, out) in reversed(WINDOWS.items()):
        theirs, network = (
            torch.load(folder / f"{mode}.pt"),
            load_network(find_weights(str(folder / f"{mode}-pannuke.pth")))[0],
        )
        with torch.no_grad():
            ours = network.branches(theirs["pixels"][:1].permute(0, 3, 1, 2).float())
        error = max((ours[name] - output).abs().max().item() for name, output in theirs["outputs"].items())
        seconds, _ = timed(lambda runtime=Runtime(network), pixels=theirs[("pixels")]: runtime(pixels[:1].numpy()), 2)  # noqa: B008
        per_mm2 = theirs["seconds"] / (out**2 * MM2_PER_PIXEL)
        print(
            f"HoVer-Net {mode}: TIAToolbox {per_mm2:,.0f} s/mm²; "
            f"ours differs by {error:.1e}, and its fast path is {theirs['seconds'] / seconds:.1f} "
            "times as fast"
        )
    return per_mm2


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        areas = {
            size: crowded_slide(folder / size, *grid)
            for size, grid in {"start": (2, 2), "small": (4, 4), "large": (10, 16)}.items()
        }
        peer, lake = hovernet_peer(folder), Lake(folder / "lake")

        def report(what, seconds, area):
            print(
                f"{what}: {seconds / area:.2f} s/mm²"
                + (f", {peer * area / seconds:.0f} times TIAToolbox" if peer else "")
            )

        by_stage(folder / "small/slides/a.tif", areas["small"])
        for size, area in areas.items():  # the first starts the workers
            seconds, memory, _ = watched(lambda size=size: load(lake, folder / size, STAGES))
            count = value(lake, "select count(*) from nuclei where cohort = ?", size)
            if size != "start":
                report(
                    f"In the lake, {area:.0f} mm², {count:,} nuclei, {seconds:.1f} s, {memory:.2f} GB a worker",
                    seconds,
                    area,
                )
        for what, options in (("", []), (" of the same pixels as IHC", ["--ihc", "nucleus"])):
            short, long = (
                timed(
                    partial(
                        command, COMMAND, "segment", "--out", folder / "out", *options, folder / size / "slides/a.tif"
                    )
                )[0]
                for size in ("start", "large")
            )
            report(f"`lymphlake segment`{what}, less its start-up", long - short, areas["large"] - areas["start"])


if __name__ == "__main__":
    main()
