import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from lymphlake.models.relapse.clinical import ClinicalCoding
from lymphlake.models.relapse.encoder import load_encoder
from lymphlake.models.relapse.encoder_source import EncoderSettings, find_encoder
from lymphlake.models.relapse.forest import Forest
from lymphlake.models.relapse.mil import AttentionModel
from lymphlake.models.relapse.networks import CompactBilinear
from lymphlake.models.relapse.simple import LateFusion
from lymphlake.models.relapse.trees import Shape, Trees
from lymphlake.models.settings import NORMAL_RANGES, RelapseSettings
from lymphlake.models.validation.data import Outcome
from tests.support import sample, tissue

SETTINGS = RelapseSettings(trials=25)


def held_out(estimator, data, n_train):
    train, test = data.take(np.arange(n_train)), data.take(np.arange(n_train, len(data)))
    prediction = estimator.fit(train.inputs, train.outcome).predict(test.inputs)
    return roc_auc_score(test.outcome.event, prediction.score), prediction


def bags(rng, has_focus, size=60, focus=3):
    """The focus is each bag's first tiles."""
    made = rng.normal(size=(len(has_focus), size, 32)).astype(np.float32)
    made[has_focus, :focus, :8] += 2
    return {"bag": pd.Series(list(made))}


def test_clinical_coding_is_learned_from_the_training_patients():
    train = pd.DataFrame(
        {
            "albumin_g_l": [30, 40, 41, 55, np.nan, 42],
            "age": [20, 30, 40, 50, 60, 99],
            "flag": [1, 1, 0, np.nan, 1, 0],
            "sparse": [1, 2, 3] + [np.nan] * 3,
        }
    )
    coded = ClinicalCoding.fit(train, NORMAL_RANGES)(
        pd.DataFrame({"albumin_g_l": [np.nan, 34.9, 50.1], "age": [np.nan, 1, 1], "flag": np.nan})
    )
    assert coded.to_dict("list") == {
        "age": [40, 1, 1],
        "flag": [1, 1, 1],
        "albumin_g_l: low": [0, 1, 0],
        "albumin_g_l: high": [0, 0, 1],
    }


@pytest.mark.parametrize("shape", [Shape(5, 3, 2), Shape(5, 16, 25), Shape(3, 4, 12)])
def test_a_forest_cut_back_is_the_forest_grown_to_that_shape(shape):
    """With one feature, nothing but the bootstrap is drawn at random, so scikit-learn grows the very same trees."""
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 150, 1))
    y = rng.logistic(x[:, 0]) > 0
    full, small = (
        RandomForestClassifier(random_state=0, **options).fit(x, y)
        for options in ({"n_estimators": 8, "max_depth": 16}, shape._asdict())
    )
    assert Trees.of(full).paths(new, shape).votes(shape).mean(axis=0) == pytest.approx(
        small.predict_proba(new)[:, 1], abs=1e-6
    )


def test_the_forest_finds_a_planted_effect_among_many_variables():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 50))
    risk = 1.2 * x[:, 0] + x[:, 1]
    data = sample(Outcome(rng.logistic(risk) > 0), baseline=x)
    assert (
        held_out(forest := Forest(SETTINGS), data, 400)[0] > roc_auc_score(data.outcome.event[400:], risk[400:]) - 0.08
    )
    assert len(forest.coefficients()) == 42
    assert set(forest.coefficients().nlargest(2).index) == {"0", "1"}


def test_attention_finds_a_small_focus_and_nothing_in_shuffled_labels():
    rng = np.random.default_rng(0)
    event = rng.random(360) < 0.5
    tiles = bags(rng, event)
    auroc, prediction = held_out(AttentionModel(SETTINGS, fused=False), sample(Outcome(event), tiles=tiles), 160)
    assert auroc > 0.85
    assert np.mean([weights.argmax() < 3 for weights in prediction.attention[event[160:]]]) > 0.9
    assert held_out(AttentionModel(SETTINGS, fused=False), sample(Outcome(rng.permutation(event)), tiles=tiles), 160)[
        0
    ] == pytest.approx(0.5, abs=0.1)


def test_fusion_alone_finds_an_interaction():
    rng = np.random.default_rng(0)
    image, clinic = rng.random((2, 400)) < 0.5
    data = sample(
        Outcome(image ^ clinic),
        tiles=bags(rng, image, 10, 5),
        baseline={"flag": clinic * 1.0, "age": rng.normal(size=400)},
    )
    alone = [AttentionModel(SETTINGS, fused=False), Forest(SETTINGS)]
    assert held_out(AttentionModel(SETTINGS, fused=True), data, 200)[0] > 0.9
    assert max(held_out(model, data, 200)[0] for model in [*alone, LateFusion(alone)]) < 0.65


def test_the_sketch_approaches_the_outer_product():
    torch.manual_seed(0)
    a, b = torch.rand(20, 129), torch.rand(20, 33)
    exact = (a @ a.T) * (b @ b.T)

    def error(width):
        sketches = (CompactBilinear(129, 33, width)(a, b) for _ in range(10))
        return np.mean([((sketch @ sketch.T - exact).norm() / exact.norm()).item() for sketch in sketches])

    assert error(8192) < 0.05
    assert error(8192) < error(1024) < error(64)


def test_fast_embeddings_match_the_plain_ones(resnet_folder):
    source = find_encoder(EncoderSettings(weights=str(resnet_folder)))
    fast, plain = (load_encoder(source, fast)(tissue(512, 512).rgb) for fast in (True, False))
    assert plain.shape == (256,)
    assert fast @ plain / np.linalg.norm(fast) / np.linalg.norm(plain) > 0.999


def test_another_encoder_gets_its_own_size_and_normalisation(tmp_path):
    program = torch.export.export(torch.nn.Flatten(), (torch.zeros(1, 3, 2, 2),))
    torch.export.save(program, file := tmp_path / "own.pt2")
    settings = EncoderSettings(encoder=str(file), input_px=2, mean=(0, 0.2, 0), std=(1, 1, 2))
    tile = np.full((512, 512, 3), (51, 102, 255), np.uint8)
    assert load_encoder(find_encoder(settings))(tile) == pytest.approx([0.2] * 8 + [0.5] * 4)
    assert find_encoder(settings).id != find_encoder(settings.model_copy(update={"mean": None})).id
