"""The imaging stages in a lake, on Dask."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

from lymphlake.demo.slides import write_pyramid
from lymphlake.imaging.shapes import measure
from lymphlake.ingest.morph_cells import MORPH_FEATURES
from lymphlake.lake.manifest import UnitId
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.work import Job, Plan, Work
from tests.ingest.test_annotations import geojson
from tests.support import discs, load, on_glass, rows, tissue, value, write

NUCLEI = list(STAGES)[:-1]
OF_HE = ("tissue", "tiles", "nuclei", "nucleus_moments", "tile_embeddings")


def scene(seed=0, **style):
    return on_glass(tissue(320, 320, seed, **style).rgb, 420, 520, 50, 100)


def with_slides(folder, **slides):
    for name, rgb in slides.items():
        write_pyramid(folder / "slides" / f"{name}.tif", rgb)
    return folder


def test_each_bad_slide_fails_alone_and_odd_names_are_read(lake, tmp_path):
    good = ["a.1.svs", "a.2.svs", "HE/b.SVS", "CD10/b.SVS", 'it\'s "Zoë" [1].tif']
    for name in [*good, "cut.tif"]:
        write_pyramid(tmp_path / "c/slides" / name, scene())
    os.truncate(tmp_path / "c/slides/cut.tif", 20_000)
    write_pyramid(tmp_path / "c/slides/no_scale.tif", scene(), mpp=None)
    load(
        lake,
        write(with_slides(tmp_path / "c", blank=np.full((400, 400, 3), 240, np.uint8)), {"slides/text.svs": "hello"}),
        NUCLEI,
    )
    status = {name[7:]: state for name, state in rows(lake, "select slide_id, status from slides")}
    assert status == dict.fromkeys(good, "ok") | {"blank.tif": "no_tissue"} | dict.fromkeys(
        ["cut.tif", "no_scale.tif", "text.svs"], "failed"
    )
    assert "mpp" in value(lake, "select message from data_issues where file = 'slides/no_scale.tif'")
    assert value(lake, "select list(distinct patient_id order by patient_id) from nuclei") == [
        "a.1",
        "a.2",
        "b",
        'it\'s "Zoë" [1]',
    ]
    assert value(lake, "select count(distinct slide_id) from nuclei") == 4


def test_a_task_that_kills_its_worker_fails_alone(lake):
    plans = {
        UnitId("test", "c", str(n)): Plan("k", lambda n=n: Job(lambda: os._exit(1) if n == 1 else {})) for n in range(4)
    }
    failed = {}
    Work(lake, "test", plans, lambda _: False, lambda at, error: failed.update({at.item: error}) or {}).run()
    assert list(failed) == ["1"]
    assert "crashed" in failed["1"]
    assert {at.item: unit.key for at, unit in lake.manifest().units.items()} == {"0": "k", "1": "", "2": "k", "3": "k"}


def test_a_nucleus_in_two_overlapping_regions_is_counted_once_and_none_outside(lake, tmp_path):
    centres = [(x, y) for x in range(50, 600, 50) for y in range(50, 300, 50)]
    drawn = geojson(
        (shapely.box(20, 20, 370, 225), "t"),
        (shapely.box(230, 20, 580, 225), "t"),
        (shapely.box(30, 30, 70, 70), "exclude"),
    )
    load(lake, write(with_slides(tmp_path / "c", a=discs(320, 620, centres)), {"annotations/a.geojson": drawn}), NUCLEI)
    found = rows(lake, "select round(x_px, -1), round(y_px, -1) from nuclei order by all")
    assert found == [(x, y) for x, y in centres if y < 225 and (x, y) != (50, 50)]
    assert value(lake, "select min(area_um2) / median(area_um2) from nuclei") > 0.85


def test_patient_figures_are_those_of_their_nuclei(lake, tmp_path):
    folder = with_slides(tmp_path / "c", a1=scene(1), a2=scene(2, tumour_area_um2=60), b=discs(200, 200, [(100, 100)]))
    load(lake, write(folder, {"slides.csv": "slide,patient_id\na1.tif,a\na2,a\n"}), NUCLEI)
    nuclei = lake.query("select * exclude (outline) from nuclei where patient_id = 'a'")
    whole = nuclei[~nuclei.truncated]
    populations = {
        "all": whole,
        "non_stromal": whole[~whole.cell_type.isin(["connective", "dead"])],
        "neoplastic": whole[whole.cell_type == "neoplastic"],
        "large": whole[whole.area_um2 >= 36],
    }
    for name, members in populations.items():
        found = rows(
            lake,
            "select n_nuclei, mean, sd from patient_morphometry "
            "where patient_id = 'a' and feature = 'esf' and population = ?",
            name,
        )
        assert found == [pytest.approx((len(members), members.esf.mean(), members.esf.std()), rel=1e-5)]
    assert value(lake, "select sum(density_per_mm2) from cell_densities where patient_id = 'a'") == pytest.approx(
        len(nuclei) / (2 * 0.08**2), rel=0.15
    )
    assert (
        value(
            lake,
            "select count(*) from features where patient_id = 'a' and feature_set = 'geometry' and value is not null",
        )
        == 44
    )
    assert value(lake, "select count(value) from features where patient_id = 'b' and feature_set = 'geometry'") == 0
    assert value(lake, "select count(*) from data_issues where message like 'patient b has % whole nuclei%'") == 1
    assert "implausible density" in value(lake, "select concerns from slide_quality where slide_id = 'slides/b.tif'")


def test_exactly_the_dependants_are_redone(lake, tmp_path, resnet_folder):
    settings = {"embeddings": {"weights": str(resnet_folder)}}
    write(lake.root, {"lake.yaml": settings})
    folder = write(with_slides(tmp_path / "c", a=scene(1), b=scene(2)), {"clinical.csv": "id,os_years,dead\na,1,0\n"})

    def redone():
        return {stage: count for stage, count in load(lake, folder, STAGES).items() if count}

    assert redone() == {"clinical": 1} | dict.fromkeys(OF_HE, 2)
    assert rows(
        lake, "select distinct len(embedding), width_px from tile_embeddings join tiles using (slide_id, tile_id)"
    ) == [(256, 1024)]
    (folder / "slides/a.tif").touch()
    assert redone() == {}
    write(folder, {"clinical.csv": "id,os_years,dead\na,2,1\n", "slides.csv": "slide,patient_id\na,b\nb,a\n"})
    assert redone() == {"clinical": 1}
    assert value(lake, "select distinct patient_id from nuclei where slide_id = 'slides/a.tif'") == "b"
    measured = "select distinct feature, measured_by from features"
    before = set(rows(lake, measured))
    write(lake.root, {"lake.yaml": settings | {"nuclei": {"small_lymphocyte_um2": 25}}})
    assert redone() == {"nucleus_moments": 2}
    assert {feature: how.rpartition(", ")[2] for feature, how in set(rows(lake, measured)) - before} == dict.fromkeys(
        ("lymphocyte_share", "large_share", "log_large_to_lymphocyte"), "large from 50.0 µm²"
    )
    load(lake, with_slides(folder, a=scene(3)))
    assert rows(lake, "select distinct slide_id from nuclei") == [("slides/b.tif",)], (
        "a replaced slide never shows its old nuclei"
    )
    assert redone() == dict.fromkeys(OF_HE, 1)
    shutil.move(folder, tmp_path / "unmounted")
    assert [STAGES[stage](lake, "c") for stage in STAGES] == [None] * len(STAGES)
    assert value(lake, "select count(distinct slide_id) from nuclei") == 2


def test_without_imagenet_weights_nothing_is_embedded(lake, tmp_path):
    write(lake.root, {"lake.yaml": {"embeddings": {"weights": str(tmp_path / "no" / "such" / "folder")}}})
    load(lake, with_slides(tmp_path / "c", a=scene()), STAGES)
    assert value(lake, "select count(*) from tile_embeddings") == 0
    assert "tile_embeddings is skipped" in value(lake, "select message from data_issues")


def test_a_slide_whose_annotations_are_refused_is_not_measured_whole(lake, tmp_path):
    load(lake, write(with_slides(tmp_path / "c", a=scene()), {"annotations/a.xml": "<Annotations"}), NUCLEI)
    assert value(lake, "select count(*) from nuclei") == 0


def test_dlbcl_morphs_patches_alone_are_segmented(lake, tmp_path):
    (folder := tmp_path / "c/Patches/HE/7").mkdir(parents=True)
    for number in range(3):
        Image.fromarray(discs(224, 224, [(60, 60), (160, 60), (110, 160), (220, 160)])).save(folder / f"{number}.png")
    load(lake, tmp_path / "c", NUCLEI)
    assert rows(lake, "select patient_id, count(*), count(*) filter (truncated) from nuclei group by all") == [
        ("7", 12, 3)
    ]


def test_the_paper_setting_keeps_to_whole_filtered_patches_and_neoplastic_nuclei(lake, tmp_path):
    rgb = tissue(500, 700).rgb
    rgb[20:244, 234:458] = 245
    write_pyramid(tmp_path / "c/TMA/HE/T1.svs", rgb)
    write(lake.root, {"lake.yaml": {"nuclei": {"paper": True}}})
    load(
        lake,
        write(tmp_path / "c", {"TMA/annotations.csv": "patient_id,tma_id,stain,xs,ys,xe,ye\n7,T1,HE,10,20,600,480\n"}),
        NUCLEI,
    )
    assert rows(lake, "select x_px, y_px, width_px from tiles where for_nuclei order by all") == [
        (10, 20, 224),
        (10, 244, 224),
        (234, 244, 224),
    ]
    assert value(lake, "select max(x_px) from nuclei") < 458
    expected = value(lake, "select avg(area_um2) from nuclei where cell_type = 'neoplastic'")
    assert value(
        lake, "select value from features where feature = 'area_um2_mean' and patient_id = '7'"
    ) == pytest.approx(expected)
    assert value(lake, "select bool_and(measured_by like '%, in the paper''s patches%') from features")


def test_dlbcl_morphs_masks_alone_give_what_its_table_of_shapes_gives(lake, tmp_path):
    y, x = np.mgrid[-20:21, -20:21]
    masks = [(x / (8 + n)) ** 2 + (y / 7) ** 2 <= 1 for n in range(4)]
    (patch := tmp_path / "masks/Cells/7/1").mkdir(parents=True)
    for number, mask in enumerate(masks):
        np.save(patch / f"{number}.npy", mask)
    shapes = pd.DataFrame(
        [
            {theirs: measure(mask.astype(np.int32), 1)[0][ours][0] for theirs, ours, _ in MORPH_FEATURES}
            for mask in masks
        ]
    )
    load(lake, tmp_path / "masks")
    load(lake, write(tmp_path / "table", {"Cells/cell_shapes.csv": shapes.assign(patient_id=7, patch_id=1)}))
    found = lake.query("from features where feature_set = 'geometry' and patient_id = '7'").pivot(
        index="feature", columns="cohort", values="value"
    )
    assert len(found) == 44
    assert found.masks.to_numpy() == pytest.approx(found.table.to_numpy(), abs=1e-6)
    assert found.masks["maxDiameter_std"] == pytest.approx(shapes.maxDiameter.std())
