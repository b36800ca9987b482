"""The shipped weights through `lymphlake segment`, as per-image means. CoNSeP's test split is for this report alone."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
from PIL import Image

from benchmarks.common import COMMAND, DATA, command
from lymphlake.imaging.stain import normalise
from lymphlake.models.nuclei.datasets import type_indices
from lymphlake.models.nuclei.metrics import overlap_scores, pair_by_centre, score_image, type_f_score
from lymphlake.models.nuclei.segmenter import Segmenter
from lymphlake.models.nuclei.weights import CELL_TYPES, find_weights, load_network
from lymphlake.pipeline.segmenting import load_segmenter

SETS = {"consep": "test_*", "monuseg": "*", "pannuke_breast_sample": "*"}


def truth_of(image):
    return np.asarray(Image.open(image.parents[1] / "instances" / f"{image.stem}.png")).astype(int)


def type_scores(images, found, out):
    classes, parts = pd.read_csv(DATA / "nuclei/consep/nuclei.csv"), []
    for image, labels in zip(images, found, strict=True):
        own, pairs = classes[classes.image_id == image.stem], pair_by_centre(truth_of(image), labels)
        true = pd.Series(np.array(CELL_TYPES)[type_indices(own["class"])], own.instance_id).reindex(pairs[:, 0])
        called = pd.read_parquet(out / f"{image.stem}.parquet").set_index("nucleus_id").cell_type.reindex(pairs[:, 1])
        parts.append((pairs, true.to_numpy(), called.to_numpy()))
    joined = [np.concatenate(part) for part in zip(*parts, strict=True)]
    return {kind: round(type_f_score(*joined, kind), 3) for kind in CELL_TYPES}


def main():
    for name, pattern in SETS.items():
        images = sorted((DATA / "nuclei" / name / "images").glob(pattern))
        with TemporaryDirectory() as out:
            command(COMMAND, "segment", *images, "--mpp", 0.25, "--labels", "--out", out)
            found = [tifffile.imread(Path(out) / f"{image.stem}.labels.tif").astype(int) for image in images]
            scores = pd.DataFrame(
                [score_image(truth_of(image), labels) for image, labels in zip(images, found, strict=True)]
            )
            print(f"{name}, {len(images)} images: {scores.mean().round(4).to_dict()}")
            print(f"  lowest PQ {scores.pq.nsmallest(3).round(3).tolist()}; {(scores.pq < 0.45).sum()} under 0.45")
            if name == "consep":
                print(f"  F-score by type: {type_scores(images, found, Path(out))}")
    network, images = load_network(find_weights())[0], sorted((DATA / "nuclei/monuseg/images").iterdir())[::3]
    paths = {"int8": load_segmenter(find_weights())[0], "torch's fast path": Segmenter(network)}
    for name, segmenter in (paths | {"eager fp32": Segmenter(network, fast=False)}).items():
        pq = [overlap_scores(truth_of(i), segmenter(normalise(np.asarray(Image.open(i)))).labels)["pq"] for i in images]
        print(f"PQ on {len(images)} MoNuSeg images, {name}: {np.mean(pq):.4f}")


if __name__ == "__main__":
    main()
