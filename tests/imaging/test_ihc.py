"""DAB by cell, from slide to Parquet."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.color import combine_stains, rgb_from_hdx

from lymphlake.demo.slides import array_of, write_pyramid
from lymphlake.imaging.ihc import unmix
from lymphlake.imaging.phantom import render_ihc
from lymphlake.models.nuclei.weights import find_weights
from lymphlake.pipeline.single_slide import segment_files
from tests.support import tissue

SQUARE = tissue(512, 512, crowding=2).instances
IN_CORE = np.hypot(*(np.indices(SQUARE.shape) - 256)) < 250
NUCLEI = np.unique(SQUARE * IN_CORE, return_inverse=True)[1].reshape(SQUARE.shape).astype(np.int32)


def cells(paths, out, compartment):
    list(segment_files(paths, out, 0.25, find_weights(), False, compartment))
    return [pd.read_parquet(out / f"{path.stem}.parquet") for path in paths]


def measured(tmp_path, share, drawn_in, compartment, tint=1):
    rgb = array_of({(0, 0): render_ihc(NUCLEI, share, drawn_in, np.random.default_rng(0))[0]}, 700)
    write_pyramid(tmp_path / "core.tif", (rgb * np.array(tint)).astype(np.uint8))
    [found] = cells([tmp_path / "core.tif"], tmp_path, compartment)
    assert len(found) == pytest.approx(NUCLEI.max(), rel=0.12)
    return 100 * (found[f"{compartment}_od"] >= 0.2).mean()


def test_unmixing_undoes_scikit_images_mixing():
    amounts = np.array([[[0.6, 0, 0], [0, 0.5, 0], [0.3, 0.4, 0]]])
    rgb = np.rint(256 * combine_stains(amounts / 6, rgb_from_hdx) - 1).astype(np.uint8)  # its unit is 6 in base 10
    assert np.stack(unmix(rgb, (255, 255, 255)), axis=2) == pytest.approx(amounts[..., :2], abs=0.01)


@pytest.mark.parametrize("compartment", ["nucleus", "ring"])
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_percent_positive_is_what_was_planted(tmp_path, compartment, share):
    assert measured(tmp_path, share, compartment, compartment) == pytest.approx(100 * share, abs=5)


def test_brown_rings_round_blue_nuclei_are_no_nuclear_stain(tmp_path):
    assert measured(tmp_path, 1, "ring", "nucleus") < 5


def test_yellowed_glass_is_no_dab(tmp_path):
    assert measured(tmp_path, 0.3, "ring", "ring", tint=(0.91, 0.87, 0.8)) == pytest.approx(30, abs=5)


@pytest.mark.parametrize("colour", [(255, 255, 255), (150, 100, 60)])
def test_a_tile_of_one_colour_has_no_cells(tmp_path, colour):
    write_pyramid(tmp_path / "flat.tif", np.full((600, 600, 3), colour, np.uint8))
    [(_, result)] = segment_files([tmp_path / "flat.tif"], tmp_path, None, find_weights(), False, "nucleus")
    assert (result.n_nuclei, result.left_out) == (0, {} if colour[0] == 255 else {"blank": 1})


def test_real_ki67_nuclei_are_found_and_called(tmp_path, data):
    folder = data / "slides/ihc_ki67_deepliif"
    images, labels, parts = sorted((folder / "images").iterdir()), pd.read_csv(folder / "nuclei.csv"), []
    for image, found in zip(images, everything := cells(images, tmp_path, "nucleus"), strict=True):
        truth = np.asarray(Image.open(folder / "instances" / image.name))
        found["instance_id"] = truth[found.y_px.astype(int), found.x_px.astype(int)]
        parts.append(labels[labels.image_id == image.stem].merge(found.drop_duplicates("instance_id"), "left"))
    labelled = pd.concat(parts, ignore_index=True)
    assert sum(map(len, everything)) <= 1200
    assert labelled.nucleus_od.notna().groupby(labelled["class"]).mean().min() >= 0.9
    seen = labelled.dropna(subset="nucleus_od")
    is_right = (seen.nucleus_od >= 0.2) == (seen["class"] == "positive")
    assert is_right.mean() >= 0.95
    assert is_right[seen["class"] == "positive"].mean() >= 0.85
