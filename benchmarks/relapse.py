"""The relapse models: on Reddy, on planted synthetic slides, on real patches, and their speed beside peers."""

import os
import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import DATA, command, timed
from lymphlake.demo.slides import write_pyramid
from lymphlake.imaging.slide import Box, Slide
from lymphlake.lake.store import Lake
from lymphlake.models.catalogue import catalogue
from lymphlake.models.hub import IMAGENET_WEIGHTS, locate_weights
from lymphlake.models.relapse.encoder import load_encoder
from lymphlake.models.relapse.encoder_source import EncoderSettings, find_encoder
from lymphlake.models.relapse.forest import SEARCH_SPACE, new_study
from lymphlake.models.settings import ModelSettings
from lymphlake.models.validation.data import Outcome
from lymphlake.models.validation.engine import HeldOut
from lymphlake.models.validation.metrics import Judge, Metric
from lymphlake.models.validation.splits import repeated_folds
from tests.support import fit, load, sample, tissue

MODELS = catalogue([], ModelSettings())
EMBEDDING = ("tissue", "tiles", "tile_embeddings")


def five_fold(name, data):
    held = HeldOut.run(MODELS[name].make, data, repeated_folds(data.outcome, 5, 1, 0), [])
    return round(held.estimates()[Metric("auroc")].value, 3), held


def reddy(folder):
    load(lake := Lake(folder / "lake"), DATA / "tabular/reddy2017")
    fit(lake, "relapse")
    query = (
        "select model, metric, value, n_patients from model_metrics where protocol = 'paper' and metric like 'auroc%'"
    )
    print(f"Reddy, no_cr, ten splits:\n{lake.query(query).round(3).to_string(index=False)}")
    table = lake.query(
        "select no_cr, c.* exclude (cohort, patient_id) from clinical_predictors c "
        "join outcomes using (patient_id) where no_cr is not null"
    )
    event, x = table.pop("no_cr").to_numpy(bool), table.astype(float)
    ours, forest = timed(
        lambda: MODELS["rr_clinical"].make().fit(sample(Outcome(event), baseline=x).inputs, Outcome(event))
    )

    def plain():
        study, coded, held = new_study(0), forest.coding(x), np.arange(len(x)) % 8 == 0
        for trial in (study.ask(SEARCH_SPACE) for _ in range(100)):
            grown = RandomForestClassifier(**trial.params).fit(coded[~held], event[~held])
            study.tell(trial, np.mean((grown.predict_proba(coded[held])[:, 1] - event[held]) ** 2))

    print(f"The forest's search: {ours:.1f} s, {timed(plain)[0] / ours:.0f} times plain Optuna with scikit-learn")


def focus(folder):
    """Synthetic slides of 9 tiles, in which one tile of very large nuclei marks the patients who have the focus."""
    rng, n = np.random.default_rng(0), 100
    pools = [
        [
            cv2.resize(tissue(512, 512, seed, tumour_area_um2=area).rgb, (256, 256), interpolation=cv2.INTER_AREA)
            for seed in range(30)
        ]
        for area in (35, 75)
    ]
    has_focus, place = np.arange(n) % 2 == 0, rng.integers(9, size=n)
    for patient in range(n):
        quarters = np.array(
            [
                [
                    [
                        np.rot90(
                            pools[bool(has_focus[patient] and 3 * (r // 2) + c // 2 == place[patient])][
                                rng.integers(30)
                            ],
                            rng.integers(4),
                        )
                    ]
                    for c in range(6)
                ]
                for r in range(6)
            ]
        )
        write_pyramid(folder / f"c/slides/{patient:03}.tif", np.vstack([np.hstack(row[:, 0]) for row in quarters]), 0.5)
    load(lake := Lake(folder / "lake"), folder / "c", EMBEDDING)
    bags = (
        lake.query("from tile_embeddings order by patient_id, tile_id")
        .groupby("patient_id")
        .embedding.agg(list)
        .map(np.stack)
    )
    clinic = np.arange(n) // 2 % 2 == 0
    blocks = {"tiles": {"bag": bags.to_numpy()}, "baseline": {"flag": clinic * 1.0, "age": rng.normal(size=n)}}
    auroc, held = five_fold("rr_image", sample(Outcome(has_focus), **blocks))
    first = np.array([weights.argmax() for weights in held.average().attention]) == place
    print(
        f"A focus in one of nine synthetic tiles: AUROC {auroc}; "
        f"attention ranks it first in {first[has_focus].mean():.0%}"
    )
    names = ("rr_clinical", "rr_image", "rr_late_fusion", "rr_fusion")
    print(
        "Risk as an interaction:",
        {name: five_fold(name, sample(Outcome(has_focus ^ clinic), **blocks))[0] for name in names},
    )
    shuffles = [sample(Outcome(rng.permutation(has_focus)), **blocks) for _ in range(3)]
    print(
        "Labels shuffled, mean of three:",
        {name: round(float(np.mean([five_fold(name, data)[0] for data in shuffles])), 3) for name in names},
    )


def real_patches(_):
    """A test of the path, and no clinical result: the patches' patients are unknown, and may be on both sides."""
    encode, rng = load_encoder(find_encoder(EncoderSettings())), np.random.default_rng(0)
    kinds = [
        np.array([encode(np.array(Image.open(file))) for file in sorted(kind.iterdir())])
        for kind in sorted((DATA / "slides/lymphoma_he").iterdir())
    ]

    def bags(patches, n):
        is_follicular = np.arange(n) % 2 == 0
        return sample(
            Outcome(is_follicular),
            tiles={"bag": pd.Series([kinds[not f][rng.choice(patches, 4, replace=False)] for f in is_follicular])},
        )

    order = rng.permutation(60)
    train, test = bags(order[:40], 120), bags(order[40:], 100)
    score = MODELS["rr_image"].make().fit(train.inputs, train.outcome).predict(test.inputs).score
    print(
        "Follicular against reactive, bags of four held-out real patches: "
        f"AUROC {Judge.of(test.outcome, []).concordance(score)[0]:.3f}"
    )


def embeddings(folder):
    patch = np.asarray(Image.open(next(DATA.glob("nuclei/monuseg/images/*RD-A8N9*"))).reduce(2))
    for name, side in (("start", 1024), ("c", 8192)):
        write_pyramid(folder / name / "slides/a.tif", np.tile(patch, (17, 17, 1))[:side, :side], 0.5)
    load(lake := Lake(folder / "lake"), folder / "start", EMBEDDING)
    load(lake, folder / "c", EMBEDDING[:1])
    ours, _ = timed(lambda: load(lake, folder / "c", EMBEDDING))
    fast = np.stack(lake.query("from tile_embeddings where cohort = 'c' order by tile_id").embedding)
    print(f"Tiling and embedding {len(fast)} tiles: {ours:.1f} s")
    if python := os.environ.get("TIATOOLBOX_PYTHON"):
        peer, slide = Path(__file__).with_name("peer_embeddings.py"), folder / "c/slides/a.tif"
        theirs = float(command(python, "-I", peer, slide, locate_weights(IMAGENET_WEIGHTS), folder / "peer.npy"))
        reference = np.load(folder / "peer.npy")
        plain = load_encoder(find_encoder(EncoderSettings()), fast=False)(Slide(slide).read(Box(0, 0, 512, 512), 0.5))
        cosine = (fast * reference).sum(axis=1) / np.linalg.norm(fast, axis=1) / np.linalg.norm(reference, axis=1)
        print(
            f"  {theirs / ours:.1f} times a DataLoader; fp32 differs by "
            f"{np.abs(plain - reference[0]).max():.1e}; least cosine {cosine.min():.5f}"
        )


def large_bags(_):
    rng = np.random.default_rng(0)
    event = rng.random(227) < 0.5
    bags = [rng.standard_normal((5000, 256), np.float32) for _ in event]
    for bag in (bag for bag, has_focus in zip(bags, event, strict=True) if has_focus):
        bag[:100, :30] += 1.5
    data = sample(Outcome(event), tiles={"bag": pd.Series(bags)}, baseline=rng.normal(size=(227, 20)))
    seconds, found = timed(lambda: {name: five_fold(name, data)[0] for name in ("rr_image", "rr_fusion")})
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Five folds of 227 synthetic patients with 5,000 tiles: {seconds:.0f} s in {memory:.1f} GB; {found}")


PARTS = {part.__name__: part for part in (large_bags, reddy, focus, real_patches, embeddings)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
