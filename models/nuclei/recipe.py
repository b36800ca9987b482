"""What `lymphlake train-nuclei` does: split, train with checkpoints, score, save."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import monotonic

import pandas as pd
import torch
from dask.system import CPU_COUNT

from lymphlake.errors import Refusal
from lymphlake.keys import content_key
from lymphlake.models.hub import IMAGENET_WEIGHTS, locate_weights
from lymphlake.models.nuclei.batches import BATCH, Batches
from lymphlake.models.nuclei.compact import CompactNet
from lymphlake.models.nuclei.labelled import LabelledImage
from lymphlake.models.nuclei.metrics import score_image
from lymphlake.models.nuclei.points import outline_points
from lymphlake.models.nuclei.quantising import quantise
from lymphlake.models.nuclei.segmenter import Segmenter
from lymphlake.models.nuclei.training import Trainer
from lymphlake.models.nuclei.weights import Weights, load_network, save_network
from lymphlake.progress import progress

HELD_OUT_SHARE = 0.1
CHECKPOINT_SECONDS = 300
CALIBRATION_BATCHES = 12
OUTLINER_STEPS, DOTTED_SHARE = 2000, 0.7


def hold_out(images: Sequence[LabelledImage]) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Training and validation images. Groups are drawn by a hash of their name, so every round holds out the same."""
    groups = sorted({image.group for image in images if image.points is None}, key=content_key)
    held = groups[: max(1, round(HELD_OUT_SHARE * len(groups)))] if len(groups) > 1 else []
    return [i for i in images if i.group not in held], [i for i in images if i.group in held]


def scores(network: CompactNet, images: Sequence[LabelledImage]) -> str:
    segmenter = Segmenter(network)
    mean = pd.DataFrame([score_image(image.instances, segmenter(image.rgb).labels) for image in images]).mean()
    return f"PQ {mean.pq:.3f}, Dice {mean.dice:.3f}, detection F1 {mean.f1:.3f} on {len(images)} held-out images"


def int8_of(network: CompactNet, images: Sequence[LabelledImage]) -> bytes:
    """Calibrated on training batches, whose changes of stain are wider than any that it will meet."""
    batches = Batches(images, seed=0)
    return quantise(network, (batches[step][0].numpy() for step in range(CALIBRATION_BATCHES)))


def _starting_network(start: Weights | None, imagenet: str) -> CompactNet:
    if start is None:
        fresh = CompactNet()
        fresh.trunk.load_imagenet(locate_weights(imagenet))
        return fresh
    network, _ = load_network(start)
    if not isinstance(network, CompactNet):
        raise Refusal(f"{start.file}: is a HoVer-Net. Only the compact network is trained here; use --from default.")
    return network


def blend_in(start: CompactNet, trained: CompactNet, share: float) -> None:
    """Moves `trained` part of the way back. That restores much of what fine-tuning forgot (Wortsman et al. 2022)."""
    for own, earlier in zip(trained.state_dict().values(), start.state_dict().values(), strict=True):
        if own.is_floating_point():
            own.lerp_(earlier.to(own.device), share)


def _split(
    sets: Mapping[str, Sequence[LabelledImage]], exclude: Sequence[str], validation: Sequence[LabelledImage]
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    allowed = [[image for image in images if image.group not in exclude] for images in sets.values()]
    splits = [(images, []) if validation else hold_out(images) for images in allowed]
    training, held_out = ([image for split in splits for image in split[part]] for part in (0, 1))
    scored = [image for image in validation or held_out if image.points is None]
    if not scored or all(image.points is not None for image in training):
        raise Refusal("Training needs outlined nuclei in at least two images or regions, so that one can be held out.")
    return training, scored


def train_nuclei(
    sets: Mapping[str, Sequence[LabelledImage]],
    out: Path,
    *,
    steps: int,
    rate: float,
    batch: int | None = None,
    start: Weights | None = None,
    keep: float = 0,
    imagenet: str = IMAGENET_WEIGHTS,
    exclude: Sequence[str] = (),
    validation: Sequence[LabelledImage] = (),
    seed: int = 0,
    report: Callable[[str], None] = print,
) -> None:
    """Trains on `sets` and writes `out`. The same call resumes an interrupted run from its last checkpoint.

    Scores are on `validation`; without it, part of each set is held out. `keep` is `start`'s share in the result.
    """
    if keep and not start:
        raise Refusal("--keep is the share of the starting weights in the result, so it needs --from.")
    torch.manual_seed(seed)
    batch = batch or BATCH
    if shared := sorted({i.group for images in sets.values() for i in images} & {i.group for i in validation}):
        report(f"Not trained on, since they are validated on: {', '.join(shared)}")
    training, validation = _split(sets, [*exclude, *shared], validation)
    network = _starting_network(start, imagenet)
    if start:
        report(f"Before: {scores(network, validation)}")
    provenance = {"data": list(sets), "from": start and start.id, "steps": steps, "rate": rate, "batch": batch}
    provenance |= {"seed": seed, "exclude": list(exclude), "held_out": [image.name for image in validation]}
    key = content_key(provenance, [(image.name, int((image.instances > 0).sum())) for image in training])
    out.parent.mkdir(parents=True, exist_ok=True)
    checkpoints: list[Path] = []

    def fit(title: str, network: CompactNet, images: Sequence[LabelledImage], steps: int, dotted: float) -> CompactNet:
        checkpoints.append(checkpoint := out.with_name(f"{out.stem}.{key[:8]}.{len(checkpoints)}.checkpoint"))
        trainer = Trainer(network, steps, rate)
        if checkpoint.exists():
            trainer.resume(checkpoint)
            report(f"Resumed at step {trainer.step}")
        average = trainer.average.module
        assert isinstance(average, CompactNet)
        workers = max(1, CPU_COUNT - 2) if trainer.device.type == "cuda" else 0
        stream = Batches(images, 2 * seed + (dotted > 0), batch, dotted).stream(range(trainer.step, steps), workers)
        due = monotonic() + CHECKPOINT_SECONDS
        with progress(title, steps - trainer.step) as advance:
            for crops in stream:
                trainer.advance(crops)
                advance(1)
                if monotonic() >= due and trainer.step < steps:
                    trainer.save(checkpoint)
                    report(f"Step {trainer.step} of {steps}: {scores(average, validation)}")
                    due = monotonic() + CHECKPOINT_SECONDS
        trainer.save(checkpoint)
        return average

    outlined = [image for image in training if image.points is None]
    if len(outlined) < len(training):
        network = fit("Learning to outline points", network, outlined, min(steps, OUTLINER_STEPS), DOTTED_SHARE)
        outliner = Segmenter(network)
        training = [image if image.points is None else outline_points(image, outliner) for image in training]
    network = fit("Training", network, training, steps, 0)
    if keep:
        blend_in(_starting_network(start, imagenet), network, keep)
    save_network(network, out, provenance | {"keep": keep}, int8_of(network, outlined))
    for checkpoint in checkpoints:
        checkpoint.unlink()
    report(f"After: {scores(network, validation)}")
