"""A scan and its map, to patients' scores."""

import cv2
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.stats import f_oneway
from sklearn.metrics import cohen_kappa_score

from lymphlake.demo.slides import array_of, write_pyramid
from lymphlake.imaging.phantom import render_ihc
from lymphlake.lake.store import Lake
from lymphlake.pipeline.images import STAGES
from lymphlake.report.array_pictures import array_picture
from tests.ingest.test_annotations import geojson
from tests.support import load, rows, tissue, value, write

LAYOUT = ["tissue", "scan_cores"]
IHC = [stage for stage in STAGES if stage != "tile_embeddings"]
MAP = ",1,2,3,4\nA,,,a,a\nB,b,b,c,c\nC,d,d,e,tonsil\n"
PLACES = {(r, c): p for r, line in enumerate(MAP.splitlines()[1:]) for c, p in enumerate(line.split(",")[1:]) if p}
SHARES = {"CD10": {"a": 0.9, "b": 0.7}, "MYC": {"a": 0.8, "c": 0.6, "d": 0.2}, "BCL2": {"a": 0.9, "d": 0.8}}
FILLED = "patient_id,CD10 percent,MYC percent,BCL2 percent\na,90,70,100\nb,60,0,0\nc,40,60,10\nd,0,30,70\ne,0,0,0\n"


def scan(places, turn=183):
    """Plain discs, turned about the middle. Returns the picture, and each place's centre on it."""
    rgb = np.full((1500, 1500, 3), 244, np.uint8)
    centres = {(r, c): 750 + 750j + 280 * (c - 1.5 + 1j * (r - 1)) * np.exp(1j * np.radians(turn)) for r, c in places}
    for centre in centres.values():
        cv2.circle(rgb, (round(centre.real), round(centre.imag)), 100, (170, 110, 190), cv2.FILLED)
    return rgb, {place: (centre.real, centre.imag) for place, centre in centres.items()}


def owners(lake, centres):
    """The patient of the region at each place."""
    regions = [(p, shapely.from_wkt(text)) for p, text in rows(lake, "select patient_id, geometry from regions")]
    return {at: next((p for p, s in regions if s.contains(shapely.Point(xy))), "none") for at, xy in centres.items()}


def test_a_turned_scan_finds_its_patients_and_follows_corrections(lake, tmp_path):
    rgb, centres = scan(PLACES.keys() - {(1, 1)})
    write_pyramid(tmp_path / "c/slides/ta1.tif", rgb)
    load(lake, folder := write(tmp_path / "c", {"cores_TA1.csv": MAP}), LAYOUT)
    expected = {place: PLACES[place] for place in centres} | {(2, 3): None}
    assert owners(lake, centres) == expected
    assert dict(rows(lake, "select status, count(*) from tma_cores group by all")) == {
        "ok": 8,
        "control": 1,
        "missing": 1,
        "blank": 2,
    }
    by_hand = {"tma": {"exclude": {"TA1": ["r0c1"]}, "move": {"ta1.tif": {"r1c0": [1, 1]}}}}
    load(lake, write(folder, {"cohort.yaml": by_hand, "cores_TA1.csv": MAP.replace("d,d", "z,z")}), LAYOUT)
    assert owners(lake, centres) == expected | {(2, 2): None, (1, 3): "b", (2, 0): "z", (2, 1): "z"}
    load(lake, write(folder, {"cohort.yaml": {"tma": {"exclude": {"TA1": ["r9c9"]}}}}), LAYOUT)
    assert set(owners(lake, centres).values()) == {None}
    assert "r9c9" in value(lake, "select message from data_issues where severity = 'error'")


def test_a_symmetric_map_gives_nobody_a_core_and_names_the_setting(lake, tmp_path):
    rgb, centres = scan([(r, c) for r in range(3) for c in range(4)])
    write_pyramid(tmp_path / "c/slides/scan.tif", rgb)
    load(lake, folder := write(tmp_path / "c", {"cores.csv": "p0,p1,p2,p3\np4,p5,p6,p7\np8,p9,pa,pb\n"}), LAYOUT)
    assert value(lake, "select count(patient_id) from tma_cores where slide_id is not null") == 0
    assert set(owners(lake, centres).values()) == {None}
    assert "tma.orientation" in value(lake, "select message from data_issues where severity = 'error'")
    unsettled, measured = array_picture(lake, "c", "slides/scan.tif"), lake.manifest().files("core_regions")
    load(lake, write(folder, {"cohort.yaml": {"tma": {"orientation": {"scan": "Rotate 180"}}}}), LAYOUT)
    assert list(owners(lake, centres).values()) == [f"p{n:x}" for n in range(12)]
    assert lake.manifest().files("core_regions") == measured, "so nothing is segmented again"
    assert len(unsettled) == 5 * len(array_picture(lake, "c", "slides/scan.tif"))


def test_drawn_regions_replace_whole_cores_and_take_their_patients(lake, tmp_path):
    rgb, centres = scan(PLACES, turn=0)
    write_pyramid(tmp_path / "c/TMA/HE/TA1.tif", rgb)
    small, wide = shapely.Point(centres[0, 2]).buffer(50), shapely.LineString([centres[1, 1], centres[1, 2]]).buffer(90)
    files = {"cores_TA1.csv": MAP, "annotations/TA1.geojson": geojson((small, "tumour"), (wide, "tumour"))}
    load(lake, write(tmp_path / "c", files), LAYOUT)
    assert owners(lake, centres) == dict.fromkeys(PLACES, "none") | {(0, 2): "a", (1, 1): "b", (1, 2): "c"}


def test_dlbcl_morphs_annotations_are_checked_against_its_map(lake, tmp_path, data):
    source = data / "tabular/dlbcl_morph"
    drawn = pd.read_csv(source / "annotations.csv", dtype=str)
    files = {"core.csv": (source / "core.csv").read_text(), "annotations.csv": drawn}
    load(lake, write(tmp_path / "with_ids", files), LAYOUT)
    assert dict(
        rows(lake, "select file, count(*) from data_issues where message like '%the map has%' group by all")
    ) == {
        "TMA/BCL2/TA407.svs": 31,
        "TMA/BCL2/TA292.svs": 14,
        "TMA/BCL2/TA307.svs": 2,
        "TMA/MUM1/TA408.svs": 2,
        "TMA/CD10/TA408.svs": 1,  # a torn core that has slid onto its neighbour's place
    }
    assert value(lake, "select count(*) from regions where patient_id is null") == 50

    files["annotations.csv"] = drawn.assign(patient_id="")
    load(lake, write(tmp_path / "bare", files), LAYOUT)
    settled = (
        "select tma_id, orientation, count(*) from tma_orientations where cohort = 'bare' and is_chosen group by all"
    )
    assert sorted(rows(lake, settled)) == [(name, "rotate_180", 6) for name in ("TA292", "TA307", "TA407")]

    load(lake, write(tmp_path / "bare", {"cohort.yaml": {"tma": {"orientation": "rotate_180"}}}), LAYOUT)
    agreeing = """
        select avg((a.annotated_id is not distinct from b.patient_id)::int)
        from region_cores as a join region_cores as b using (slide_id, region_id)
        where a.cohort = 'with_ids' and b.cohort = 'bare' and not regexp_matches(slide_id, 'BCL2/TA(292|307|407)')"""
    assert value(lake, agreeing) > 0.99


@pytest.fixture(scope="module")
def stained(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("ihc") / "c", np.random.default_rng(0)
    nuclei = {place: tissue(400, 400, seed, crowding=2).instances for seed, place in enumerate(PLACES)}
    for stain, shares in SHARES.items():
        compartment = "nucleus" if stain == "MYC" else "ring"
        planted = {place: shares.get(p, 0) for place, p in PLACES.items()} | ({(1, 3): 0.1} if stain == "MYC" else {})
        cores = {place: render_ihc(nuclei[place], planted[place], compartment, rng)[0] for place in PLACES}
        write_pyramid(folder / f"slides/{stain}/TA1.tif", array_of(cores))
    load(lake := Lake(folder.parent / "lake"), write(folder, {"cores_TA1.csv": MAP, "clinical.csv": FILLED}), IHC)
    return lake, folder


def test_each_patient_gets_the_scores_of_their_own_cells(stained):
    lake, _ = stained
    cells = lake.query("select * exclude (outline) from ihc_cells where patient_id is not null")
    scores = lake.query("from ihc_scores").set_index(["patient_id", "stain"]).sort_index()
    by_patient = cells.groupby(["patient_id", "stain"])
    assert scores.percent_positive.tolist() == pytest.approx((100 * by_patient.is_positive.mean()).tolist())
    assert scores.h_score.tolist() == pytest.approx((100 * by_patient.grade.mean()).tolist())
    assert scores.n_large_cells.tolist() == by_patient.area_um2.agg(lambda areas: (areas >= 36).sum()).tolist()
    planted = [0.35 if (p, stain) == ("c", "MYC") else SHARES[stain].get(p, 0) for p, stain in scores.index]
    assert (scores.percent_positive / 100).tolist() == pytest.approx(planted, abs=0.05)
    assert rows(lake, "from nuclei limit 1") == []
    assert value(lake, "select count(distinct feature) from features where feature_set = 'ihc'") == 9


def test_measured_calls_stand_beside_the_recorded_ones(stained):
    lake, _ = stained
    calls = "select patient_id, hans_measured, double_expressor_measured, hans_recorded from ihc_calls order by all"
    assert rows(lake, calls)[:3] == [("a", "GCB", True, "GCB"), ("b", "GCB", False, "GCB"), ("c", None, False, "GCB")]
    pairs = lake.query("from ihc_pairs where item = 'CD10'")
    ratings = pairs[["measured_percent", "recorded_percent"]].to_numpy()
    n, centred = len(ratings), ratings - ratings.mean()
    patients, raters = 2 * centred.mean(axis=1).var(ddof=1), n * centred.mean(axis=0).var(ddof=1)
    error = ((centred**2).sum() - (n - 1) * patients - raters) / (n - 1)
    expected = (
        cohen_kappa_score(pairs.measured_call, pairs.recorded_call),
        (patients - error) / (patients + error + 2 * (raters - error) / n),
    )
    assert rows(lake, "select kappa, icc from ihc_agreement where item = 'CD10'") == [pytest.approx(expected)]


def test_a_patients_cores_are_compared(stained):
    lake, _ = stained
    own = "feature = 'myc_percent_positive'"
    ratio = f_oneway(
        *lake.query(f"select list(value) as v from core_features where {own} group by patient_id having count(*) = 2").v
    ).statistic
    assert value(lake, f"select icc from core_agreement where {own}") == pytest.approx((ratio - 1) / (ratio + 1))
    assert rows(
        lake, "select patient_id, feature from core_pairs where is_discordant and feature like '%positive'"
    ) == [("c", "myc_percent_positive")]


def test_a_threshold_changes_the_scores_and_measures_nothing_again(stained):
    lake, folder = stained
    write(lake.root, {"lake.yaml": {"ihc": {"min_cells": 200, "markers": {"Myc": {"thresholds_od": [2, 2.1, 2.2]}}}}})
    assert not any(load(lake, folder, IHC).values())
    assert rows(
        lake,
        "select percent_positive from ihc_scores where stain = 'MYC' and patient_id in ('a', 'e') order by patient_id",
    ) == [
        (0,),
        (None,),
    ]
