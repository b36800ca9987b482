import cv2
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from lymphlake.demo.slides import write_pyramid
from lymphlake.errors import Refusal
from lymphlake.imaging.slide import Box, Slide, Unreadable
from lymphlake.imaging.stain import OPTICAL_DENSITY, from_density
from lymphlake.imaging.survey import regions_within, survey
from lymphlake.imaging.tissue import find_tissue, tissue_mask
from tests.support import on_glass, tissue

SCENE = on_glass(tissue().rgb, 700, 900, 100, 300)


def tiles_of(path, mpp=None, annotated=None):
    with Slide(path, mpp) as slide:
        return survey(slide, find_tissue(slide)[0], regions_within(slide, annotated or {}))[0]


@pytest.mark.parametrize("mpp", [None, 25_400 / 72, 25_400 / 300])
def test_no_resolution_or_a_printers_is_refused_naming_the_setting(tmp_path, mpp):
    write_pyramid(tmp_path / "a.tif", SCENE, mpp)
    with pytest.raises(Refusal, match="mpp"):
        Slide(tmp_path / "a.tif")
    assert Slide(tmp_path / "a.tif", fallback_mpp=0.3).mpp == 0.3


def test_the_resolution_is_read_from_tags_or_from_vendor_text(tmp_path):
    write_pyramid(tmp_path / "tags.tif", SCENE, 0.5029)
    write_pyramid(tmp_path / "aperio.svs", SCENE, None, "Aperio Image Library v12\n900x700|AppMag = 20|MPP = 0.5029")
    write_pyramid(tmp_path / "ome.tif", SCENE, None, '<OME><Pixels PhysicalSizeX="0.5029"/></OME>')
    tifffile.imwrite(tmp_path / "strips.tif", SCENE, resolution=(1e4 / 0.5029,) * 2, resolutionunit="CENTIMETER")
    assert [Slide(path, fallback_mpp=9).mpp for path in tmp_path.iterdir()] == pytest.approx([0.5029] * 4, rel=1e-4)


def test_a_region_is_read_where_and_as_large_as_asked(tmp_path):
    write_pyramid(tmp_path / "a.tif", SCENE)
    rgb = Slide(tmp_path / "a.tif").read(Box(300, 100, 800, 200), 0.5)
    assert rgb.shape == (100, 400, 3)
    assert (
        np.abs(
            rgb[:, :200] - cv2.resize(SCENE[100:300, 300:700], (200, 100), interpolation=cv2.INTER_AREA).astype(int)
        ).mean()
        < 4
    )
    assert (rgb[:, 305:] == 255).all()


def test_a_transparent_border_gives_the_mask_of_a_white_one(tmp_path):
    alpha = np.pad(np.full((600, 700), 255, np.uint8), ((50, 50), (100, 100)))
    Image.fromarray(np.dstack([SCENE * (alpha[..., None] > 0), alpha])).save(tmp_path / "clear.png")
    Image.fromarray(np.where(alpha[..., None], SCENE, 255).astype(np.uint8)).save(tmp_path / "white.png")
    clear, white = (find_tissue(Slide(tmp_path / name, 0.25))[0] for name in ("clear.png", "white.png"))
    assert (clear.mask == white.mask).all()
    assert clear.area_mm2(0.25) == pytest.approx(0.01, rel=0.12)


def test_a_pale_core_is_found_on_yellowed_glass():
    core = cv2.circle(np.zeros((600, 600), np.uint8), (300, 300), 75, 1, cv2.FILLED) > 0
    rgb = np.where(core[..., None], (203, 200, 206), (223, 215, 213)) + np.random.default_rng(0).normal(
        0, 1, (600, 600, 3)
    )
    assert ((tissue_mask(rgb.astype(np.uint8)) > 0) != core).sum() < 0.03 * core.sum()


def test_work_follows_the_tissue_and_not_the_slide(tmp_path):
    """A 33 x 15 mm scan, of which only a 0.6 mm core was written."""
    patch = np.tile(tissue(256, 256).rgb[::2, ::2], (2, 2, 1))
    with tifffile.TiffWriter(tmp_path / "huge.tif") as tiff:
        core = (
            patch if (60 <= row < 65 and 100 <= col < 105) or row == col == 0 else None
            for row in range(120)
            for col in range(256)
        )
        tiff.write(
            core, shape=(120 * 256, 256 * 256, 3), dtype=np.uint8, tile=(256, 256), compression="zlib", metadata=None
        )
        tiff.write(
            on_glass(cv2.resize(patch, (80, 80)), 1920, 4096, 960, 1600), tile=(256, 256), subfiletype=1, metadata=None
        )
    tiles = tiles_of(tmp_path / "huge.tif", 0.5)
    assert tiles.tissue_mm2.sum() == pytest.approx(0.64**2, rel=0.08)
    assert 9 <= len(tiles) <= 20


def test_good_regions_are_read_after_a_damaged_one(tmp_path):
    write_pyramid(path := tmp_path / "a.tif", SCENE)
    with tifffile.TiffFile(path) as tiff, path.open("r+b") as stream:
        stream.seek(tiff.pages[0].dataoffsets[5])
        stream.write(bytes(tiff.pages[0].databytecounts[5]))
    slide = Slide(path)
    with pytest.raises(Unreadable):
        slide.read(Box(300, 300, 50, 50), 0.25)
    assert slide.read(Box(600, 110, 50, 50), 0.25).mean() < 200
    mask, damage = find_tissue(slide)
    assert "damaged" in str(damage)
    assert mask.mask.any()


def test_blurred_folded_and_inked_tiles_are_left_out(tmp_path):
    sharp = np.tile(tissue(512, 512).rgb[::2, ::2], (2, 2, 1))
    folded, inked = sharp.copy(), sharp.copy()
    folded[150:300] = from_density(2.6 * OPTICAL_DENSITY[sharp[150:300]])
    inked[150:250] = from_density(0.5 * OPTICAL_DENSITY[sharp[150:250]] + (1.6, 0.5, 0.9))
    scene = [
        sharp,
        sharp,
        sharp,
        sharp,
        cv2.GaussianBlur(sharp, (0, 0), 5),
        folded,
        inked,
        np.full_like(sharp, (200, 120, 180)),
    ]
    Image.fromarray(np.hstack(scene)).save(tmp_path / "a.png")
    tiles = tiles_of(tmp_path / "a.png", 0.5)
    assert tiles.quality.tolist() == ["ok"] * 4 + ["blurred", "folded", "pen", "blank"]
    assert tiles.for_nuclei.tolist() == tiles.for_embedding.tolist() == [True] * 4 + [False] * 4


def test_no_real_tile_is_left_out(data):
    patterns = {
        "slides/dlbcl_he/*": 0.26,
        "slides/lymphoma_he/*/*0.jpg": 0.46,
        "nuclei/monuseg/images/*": 0.25,
        "slides/wsi/TCGA-5P*": None,
    }
    assert {
        quality
        for pattern, mpp in patterns.items()
        for path in data.glob(pattern)
        for quality in tiles_of(path, mpp).quality
    } == {"ok"}


def test_annotations_from_another_slide_are_refused(tmp_path):
    write_pyramid(tmp_path / "a.tif", SCENE)
    with pytest.raises(Refusal, match="outside"):
        tiles_of(tmp_path / "a.tif", annotated={"1": shapely.box(5000, 5000, 6000, 6000)})
