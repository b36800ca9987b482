"""The shipped network, from a file to Parquet."""

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scipy.spatial import KDTree

from lymphlake.imaging.stain import OPTICAL_DENSITY, from_density
from lymphlake.models.nuclei.metrics import score_image
from lymphlake.models.nuclei.weights import find_weights
from lymphlake.pipeline.single_slide import segment_files
from tests.support import discs, tissue


def segment(path, out, mpp=0.25):
    [(_, result)] = segment_files([path], out, mpp, find_weights(), labels=True)
    assert not isinstance(result, Exception), result
    return pd.read_parquet(out / f"{path.stem}.parquet"), tifffile.imread(out / f"{path.stem}.labels.tif").astype(int)


def segment_pixels(tmp_path, rgb, mpp=0.25):
    Image.fromarray(rgb).save(tmp_path / "a.png")
    return segment(tmp_path / "a.png", tmp_path, mpp)


@pytest.fixture(params=["synthetic", "real"])
def scene(request):
    if request.param == "synthetic":
        return tissue(500, 640, seed=1).rgb
    return np.asarray(
        Image.open(request.getfixturevalue("data") / "nuclei/monuseg/images/TCGA-RD-A8N9-01A-01-TS1.jpg")
    )[:500, :640]


def test_planted_nuclei_are_found_where_they_are(tmp_path):
    rgb, truth, _ = tissue(500, 700, seed=2)
    nuclei, labels = segment_pixels(tmp_path, rgb)
    assert score_image(truth, labels)["pq"] > 0.8
    assert (labels[nuclei.y_px.astype(int), nuclei.x_px.astype(int)] == nuclei.nucleus_id).mean() > 0.99
    assert np.bincount(labels.ravel())[nuclei.nucleus_id] / 16 == pytest.approx(nuclei.area_um2)
    assert set(nuclei.nucleus_id[nuclei.truncated]) == set(
        np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    ) - {0}


def test_nuclei_on_a_seam_or_a_corner_are_counted_once_and_whole(tmp_path):
    across = [(1024 + offset, 100 + 45 * step) for step, offset in enumerate(range(-9, 10))]
    centres = [
        *across,
        *((y, x) for x, y in across),
        (1024, 1024),
        *((x, y) for x in range(60, 950, 60) for y in range(60, 950, 60)),
    ]
    nuclei, _ = segment_pixels(tmp_path, discs(1150, 1150, centres))
    assert nuclei.tile_id.nunique() >= 3
    assert len(nuclei) == len(centres)
    assert KDTree(nuclei[["x_px", "y_px"]]).query(np.array(centres) + 0.5)[0].max() < 1.5
    assert nuclei.area_um2.min() > 0.85 * nuclei.area_um2.median()


def test_neighbours_are_counted_only_where_all_can_be_seen(tmp_path):
    nuclei, _ = segment_pixels(
        tmp_path, discs(420, 420, [(x, y) for x in range(30, 420, 60) for y in range(30, 420, 60)])
    )
    assert nuclei.neighbours.dropna().tolist() == [4] * 25


def test_areas_do_not_depend_on_the_scans_resolution(tmp_path, scene):
    fine, _ = segment_pixels(tmp_path, scene)
    half = cv2.resize(scene, None, fx=0.25 / 0.5029, fy=0.25 / 0.5029, interpolation=cv2.INTER_AREA)
    coarse, labels = segment_pixels(tmp_path, half, 0.5029)
    assert labels.shape == half.shape[:2]
    assert coarse.area_um2.mean() == pytest.approx(fine.area_um2.mean(), rel=0.05)


@pytest.mark.parametrize("factor", [0.6, 1.6])
def test_counts_and_areas_do_not_depend_on_the_stains_strength(tmp_path, scene, factor):
    plain, scaled = (segment_pixels(tmp_path, from_density(f * OPTICAL_DENSITY[scene]))[0] for f in (1, factor))
    assert len(scaled) == pytest.approx(len(plain), rel=0.1)
    assert scaled.area_um2.mean() == pytest.approx(plain.area_um2.mean(), rel=0.05)


def test_glass_gives_an_empty_table(tmp_path):
    nuclei, labels = segment_pixels(tmp_path, np.full((300, 300, 3), 240, np.uint8))
    assert nuclei.empty
    assert "area_um2" in nuclei
    assert not labels.any()


def test_dark_dlbcl_is_found_and_kept_in_the_default_population(tmp_path, data):
    first, second, fourth = (segment(data / f"slides/dlbcl_he/patch_{n}.png", tmp_path, 0.26)[0] for n in (1, 2, 4))
    assert 24 <= len(first) <= 50
    assert 24 <= len(second) <= 50
    assert pd.concat([first, second]).cell_type.isin(["connective", "dead"]).mean() < 0.3
    grey = np.asarray(Image.open(data / "slides/dlbcl_he/patch_4.png").convert("L"))
    assert len(fourth) > 5
    assert (grey[fourth.y_px.astype(int), fourth.x_px.astype(int)] < 200).all()
