"""Labels of each kind, and training on them."""

import json
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import shapely
import tifffile
import torch
from PIL import Image
from safetensors.numpy import load_file
from scipy.ndimage import label
from shapely.geometry import mapping

from lymphlake.errors import Refusal
from lymphlake.imaging.stain import normalise
from lymphlake.models.nuclei import batches, recipe, training
from lymphlake.models.nuclei.labelled import UNKNOWN, LabelledImage
from lymphlake.models.nuclei.points import DOT_COLOUR, outline_points
from lymphlake.models.nuclei.segmenter import Nuclei
from lymphlake.models.nuclei.weights import find_weights, load_network
from lymphlake.pipeline.training_sets import read_training_set
from tests.support import tissue


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "CROP", 96)
    monkeypatch.setattr(batches, "N_RENDERED", 0)
    monkeypatch.setattr(recipe, "CALIBRATION_BATCHES", 2)


def labelled(group, seed=0):
    rgb, ids, _ = tissue(128, 128, seed)
    return LabelledImage(group, group, normalise(rgb), ids, np.full(ids.max() + 1, UNKNOWN))


def pointed(image, points):
    return replace(image, instances=0 * image.instances, points=np.array(points))


def test_qupath_outlines_label_only_their_region(tmp_path):
    Image.fromarray(tissue(200, 200).rgb).save(tmp_path / "a.png")
    drawn = [(shapely.box(20, 30, 120, 130), "annotation", ""), (shapely.box(40, 50, 50, 70), "detection", "Tumor")]
    features = [
        {"geometry": mapping(shape), "properties": {"objectType": kind, "classification": {"name": name}}}
        for shape, kind, name in drawn
    ]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    [image] = read_training_set(tmp_path, mpp=0.5)
    assert image.rgb.shape == (232, 232, 3)
    assert [(image.instances == code).sum() for code in (1, 0, UNKNOWN)] == [800, 200**2 - 800, 232**2 - 200**2]
    assert (image.instances[56:96, 56:76] == 1).all()
    assert image.types[1] == 0


def test_only_an_outline_with_one_point_is_taught():
    """Five nuclei in a row: seen only with its dot, under two points, unmarked, marked but not seen, and plain."""
    truth = np.zeros((60, 300), np.int32)
    for number in range(5):
        truth[20:40, 60 * number + 20 : 60 * number + 40] = number + 1
    points = [(30, 30, 2), (85, 30, 0), (95, 30, 0), (210, 30, 0), (270, 30, 1)]

    def segmenter(rgb):
        seen = [1, 2, 3, 5] if (rgb[30, 30] == DOT_COLOUR).all() else [2, 3, 5]
        return Nuclei(truth * np.isin(truth, seen), None, None)

    image = LabelledImage("a", "a", np.full((60, 300, 3), 200, np.uint8), truth, np.array([UNKNOWN]))
    taught = outline_points(pointed(image, points), segmenter)
    assert [np.unique(taught.instances[truth == n]).tolist() for n in range(1, 6)] == [[1], *[[UNKNOWN]] * 3, [5]]
    assert taught.types[[1, 5]].tolist() == [2, 1]
    assert not taught.instances[:10].any()
    assert (taught.rgb == 200).all()


def test_training_dots_lie_on_the_nuclei():
    rgb, mask, *_ = (part.numpy() for part in batches.Batches([labelled("a")], 0, dotted=1)[0])
    is_dot = (rgb == DOT_COLOUR).all(axis=3)
    assert (mask[is_dot] > 0).mean() > 0.85
    clumps = [label(own > 0)[0] for own in mask]
    has_dot = [dots[own == n].any() for dots, own in zip(is_dot, clumps, strict=True) for n in np.unique(own)[1:]]
    assert np.mean(has_dot) > 0.9


@pytest.mark.filterwarnings("ignore:.*pin_memory", "ignore:.*use of fork")
def test_a_batch_follows_from_its_seed_and_step_alone():
    def pixels(seed, steps, workers):
        return [rgb.numpy() for rgb, *_ in batches.Batches([labelled("a")], seed, size=3).stream(steps, workers)]

    whole = pixels(0, range(3), workers=0)
    assert np.shape(whole) == (3, 3, 96, 96, 3)
    assert np.array_equal(pixels(0, range(1, 3), workers=2), whole[1:])
    assert not np.array_equal(whole[0], whole[1])
    assert not np.array_equal(pixels(1, range(3), workers=0), whole)


def test_where_bfloat16_is_emulated_training_never_uses_it(monkeypatch):
    monkeypatch.setattr(training, "has_bf16", lambda _: False)
    trainer = training.Trainer(load_network(find_weights())[0], steps=10, rate=1e-3)
    with torch.profiler.profile(record_shapes=True) as profile:
        trainer.advance(batches.Batches([labelled("a")], 0, size=2)[0])
    assert {event.input_dtypes[0] for event in profile.events() if event.name == "aten::addmm"} == {"float"}


def test_points_are_outlined_first_and_no_validation_patient_is_trained_on(tmp_path, monkeypatch):
    shown, lines, real = [], [], recipe.Batches

    def noting(images, seed, size=2, dotted=0):
        shown.append(({image.group for image in images}, dotted > 0))
        return real(images, seed, size, dotted)

    monkeypatch.setattr(recipe, "Batches", noting)
    sets = {"drawn": [labelled("a"), labelled("b", 1)], "marked": [pointed(labelled(g), [(60, 60, 0)]) for g in "bc"]}
    options = {"steps": 2, "rate": 1e-4, "start": find_weights(), "report": lines.append}
    recipe.train_nuclei(sets, tmp_path / "w.safetensors", validation=[labelled("b", 2)], **options)
    assert shown[:2] == [({"a"}, True), ({"a", "c"}, False)]
    assert lines[0] == "Not trained on, since they are validated on: b"
    assert [file.name for file in tmp_path.iterdir()] == ["w.safetensors"]
    with pytest.raises(Refusal, match="outlined nuclei"):
        recipe.train_nuclei(sets, tmp_path / "w.safetensors", validation=sets["drawn"], **options)


def test_the_result_keeps_its_share_of_the_starting_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "int8_of", lambda *_: b"unused")

    def trained(**options):
        recipe.train_nuclei({"own": [labelled("a"), labelled("b", 1)]}, tmp_path / "w", steps=1, rate=0.05, **options)
        return load_file(tmp_path / "w")

    start = load_file(find_weights().file)
    whole, blended = (trained(start=find_weights(), keep=keep) for keep in (0, 0.25))
    names = [name for name, values in start.items() if values.dtype == np.float32]
    before, after, between = (np.hstack([part[name].ravel() for name in names]) for part in (start, whole, blended))
    assert between == pytest.approx(0.25 * before + 0.75 * after, rel=1e-4, abs=1e-6)
    assert between != pytest.approx(after, rel=1e-4, abs=1e-6)
    with pytest.raises(Refusal, match="needs --from"):
        trained(keep=0.5)


def test_fine_tuning_learns_a_new_convention_and_resumes(tmp_path, monkeypatch):
    """Here only the large nuclei are labelled, so the score on the held-out image can only rise by learning."""
    for seed in range(3):
        rgb, ids, kinds = tissue(200, 200, seed, shares=(0.25, 0.75, 0))
        Image.fromarray(rgb).save(tmp_path / f"{seed}.png")
        tifffile.imwrite(tmp_path / f"{seed}.labels.tif", (ids * (kinds[ids] == 0)).astype(np.uint16))
    monkeypatch.setattr(recipe, "CHECKPOINT_SECONDS", 20)
    monkeypatch.setattr(recipe, "monotonic", count().__next__)
    lines, images = [], {"own": read_training_set(tmp_path, mpp=0.25)}

    def train(report):
        recipe.train_nuclei(
            images, tmp_path / "w.safetensors", steps=40, rate=2e-3, start=find_weights(), report=report
        )

    with pytest.raises(ZeroDivisionError):
        train(lambda line: line.startswith("Step") and 1 / 0)
    train(lines.append)
    before, after = (float(line.split("PQ ")[1][:5]) for line in (lines[0], lines[-1]))
    assert "Resumed at step 20" in lines
    assert after > before + 0.05
    assert load_network(find_weights(str(tmp_path / "w.safetensors")))[1][0] == "neoplastic"
