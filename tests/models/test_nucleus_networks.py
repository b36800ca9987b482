import numpy as np
import pytest
import torch

from lymphlake.errors import Refusal
from lymphlake.imaging.stain import normalise
from lymphlake.models.nuclei.augment import distance_maps
from lymphlake.models.nuclei.hovernet import WINDOWS, HoVerNet
from lymphlake.models.nuclei.instances import separate
from lymphlake.models.nuclei.metrics import detection_f1, overlap_scores, pair_by_centre, score_image, type_f_score
from lymphlake.models.nuclei.segmenter import Segmenter
from lymphlake.models.nuclei.weights import SHIPPED, find_weights, load_network
from lymphlake.pipeline.segmenting import load_segmenter
from tests.support import tissue


def boxes(*spans):
    labels = np.zeros((10, 100), int)
    for number, (start, stop) in enumerate(spans, start=1):
        labels[:, start:stop] = 3 * number
    return labels


def test_the_metrics_on_a_worked_example():
    """One nucleus found with IoU 0.8, one with 0.4, one missed, and one invented."""
    truth, found = boxes((0, 10), (20, 30), (40, 50)), boxes((0, 8), (20, 24), (80, 85))
    assert overlap_scores(truth, found) == pytest.approx(
        {"dice": 2 * 12 / (30 + 17), "aji": 12 / (10 + 10 + 10 + 5), "dq": 1 / 3, "sq": 0.8, "pq": 0.8 / 3}
    )
    pairs = pair_by_centre(truth, found)
    assert pairs.tolist() == [[3, 3], [6, 6], [9, 0], [0, 9]]
    assert detection_f1(pairs) == pytest.approx(2 / 3)
    assert type_f_score(pairs, np.array(list("aaa-")), np.array(list("ab-b")), "a") == pytest.approx(2 / (2 + 2 + 1))
    assert overlap_scores(truth, 0 * truth)["pq"] == 0


def test_true_maps_give_back_touching_nuclei():
    truth = tissue(crowding=4).instances
    maps = np.concatenate([np.where(truth > 0, 9, -9)[None], distance_maps(truth)]).astype(np.float32)
    assert overlap_scores(truth, separate(maps, np.ones((*truth.shape, 1), np.float32), 1)[0])["pq"] > 0.95


def test_the_shipped_weights_are_small_and_the_fast_path_keeps_their_result():
    assert SHIPPED.stat().st_size < 20e6
    network, (rgb, truth, _) = load_network(find_weights())[0], tissue(seed=5)
    fast, plain = (score_image(truth, Segmenter(network, fast)(normalise(rgb)).labels)["pq"] for fast in (True, False))
    assert fast == pytest.approx(plain, abs=0.005)


def test_an_image_scanned_upside_down_has_the_same_maps():
    segmenter, rgb = load_segmenter(find_weights())[0], normalise(tissue(160, 208).rgb)
    (maps, types, _), (turned_maps, turned_types, _) = (segmenter.predict(np.rot90(rgb, k).copy()) for k in (0, 2))
    assert np.allclose(np.rot90(turned_maps, 2, (1, 2)) * np.array([1, -1, -1])[:, None, None], maps, atol=1e-5)
    assert np.allclose(np.rot90(turned_types, 2), types, atol=1e-5)


@pytest.mark.parametrize("mode", WINDOWS)
def test_a_hovernet_checkpoint_is_recognised_in_every_wrapper(tmp_path, mode):
    state = HoVerNet(mode, 5).state_dict()
    official = {f"module.{name}": value for name, value in state.items() if "num_batches" not in name} | {
        "module.upsample2x.unpool_mat": torch.ones(2, 2)
    }
    for name, stored in {"hovernet-pannuke.pth": state, "hovernet_pannuke.tar": {"desc": official}}.items():
        torch.save(stored, tmp_path / name)
        network, names = load_network(find_weights(str(tmp_path / name)))
        assert (network.mode, names[0]) == (mode, "neoplastic")
        assert torch.equal(network.conv_bot.weight, state["conv_bot.weight"])
    unnamed = str((tmp_path / name).rename(tmp_path / "consep.tar"))
    with pytest.raises(Refusal, match="cell-types"):
        load_network(find_weights(unnamed))
    assert load_network(find_weights(unnamed, list("abcde")))[1] == tuple("abcde")


def test_hovernets_windows_are_stitched_in_place():
    segmenter = Segmenter(HoVerNet("fast", 0))
    segmenter._run = lambda rgb: (centre := rgb[:, 46:-46, 46:-46].transpose(0, 3, 1, 2), 1.0 * centre[:, :1])
    rgb = tissue(200, 400).rgb
    assert (segmenter.predict(rgb)[0].transpose(1, 2, 0) == rgb).all()


def test_hovernet_gives_its_windows_centre():
    with torch.no_grad():
        maps, types = HoVerNet("fast", 4).to("meta")(torch.empty(1, 3, 256, 256, device="meta"))
        original, untyped = HoVerNet("original", 0).to("meta")(torch.empty(1, 3, 270, 270, device="meta"))
    assert [tuple(out.shape[1:]) for out in (maps, types, original, untyped)] == [
        (3, 164, 164),
        (4, 164, 164),
        (3, 80, 80),
        (1, 80, 80),
    ]


def test_other_files_are_not_taken_for_weights(tmp_path):
    (tmp_path / "w.pth").write_text("hello")
    with pytest.raises(Refusal, match="neither"):
        load_network(find_weights(str(tmp_path / "w.pth")))
