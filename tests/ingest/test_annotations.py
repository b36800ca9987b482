import json

import numpy as np
import pytest
import shapely
from shapely.geometry import mapping

from lymphlake.demo.slides import write_pyramid
from tests.support import load, rows, value, write


def geojson(*drawn):
    features = [
        {"type": "Feature", "geometry": mapping(shape), "properties": {"classification": {"name": name}}}
        for shape, name in drawn
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def regions(lake, tmp_path, files):
    write_pyramid(tmp_path / "c" / "slides" / "a.tif", np.full((300, 300, 3), 240, np.uint8))
    load(lake, write(tmp_path / "c", files))
    return [
        (label, shapely.from_wkt(wkt))
        for label, wkt in rows(lake, "select label, geometry from regions where patient_id = 'a' order by region_id")
    ]


def test_qupath_holes_and_exclusions_are_cut_out(lake, tmp_path):
    ring = shapely.box(0, 0, 100, 100).difference(shapely.box(10, 10, 20, 20))
    [(label, shape)] = regions(
        lake,
        tmp_path,
        {
            "annotations/a.geojson": geojson(
                (ring, "Tumor"), (shapely.box(50, 0, 100, 200), "Ignore*"), (shapely.Point(1, 1), "x")
            )
        },
    )
    assert (label, shape.area) == ("Tumor", 4900)


def test_aperio_ellipses_and_the_negative_pen(lake, tmp_path):
    def region(points, attribute):
        vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        return f"<Region {attribute}><Vertices>{vertices}</Vertices></Region>"

    drawn = region([(0, 0), (200, 100)], 'Type="2"')
    drawn += region([(90, 40), (110, 40), (110, 60), (90, 60)], 'NegativeROA="1"')
    [(label, shape)] = regions(
        lake,
        tmp_path,
        {
            "annotations/a.xml": (
                f'<Annotations><Annotation Name="Tumour"><Regions>{drawn}</Regions></Annotation></Annotations>'
            )
        },
    )
    assert label == "Tumour"
    assert shape.area == pytest.approx(np.pi * 100 * 50 - 400, rel=1e-3)


def test_asap_with_decimal_commas_and_a_crossed_outline(lake, tmp_path):
    points = "".join(f'<Coordinate X="{x},0" Y="{y},0"/>' for x, y in [(0, 0), (10, 10), (10, 0), (0, 10)])
    xml = (
        '<ASAP_Annotations><Annotations><Annotation Type="Polygon" '
        f'PartOfGroup="t"><Coordinates>{points}</Coordinates></Annotation></Annotations></ASAP_Annotations>'
    )
    assert [(label, shape.area) for label, shape in regions(lake, tmp_path, {"annotations/a.xml": xml})] == [("t", 50)]


def test_an_overlap_is_split_midway_and_a_nested_region_keeps_its_area(lake, tmp_path):
    drawn = [
        (shapely.box(0, 0, 120, 100), "a"),
        (shapely.box(80, 0, 200, 100), "b"),
        (shapely.box(10, 10, 20, 20), "c"),
    ]
    assert [
        shape.area for _, shape in regions(lake, tmp_path, {"annotations/a.geojson": geojson(*drawn)})
    ] == pytest.approx([9900, 10000, 100])


def test_classes_can_be_chosen(lake, tmp_path):
    drawn = geojson((shapely.box(0, 0, 10, 10), "Tumor"), (shapely.box(20, 0, 30, 10), "Stroma"))
    assert [
        label
        for label, _ in regions(
            lake, tmp_path, {"annotations/a.geojson": drawn, "cohort.yaml": "annotations: {include: tumor}"}
        )
    ] == ["Tumor"]


def test_a_refused_file_leaves_the_last_good_regions(lake, tmp_path):
    good = regions(lake, tmp_path, {"annotations/a.geojson": geojson((shapely.box(0, 0, 10, 10), "Tumor"))})
    assert regions(lake, tmp_path, {"annotations/a.geojson": "{"}) == good
    assert value(lake, "select status from sources where kind = 'annotations'") == "stale"
    assert value(lake, "select file from data_issues where severity = 'error'") == "annotations/a.geojson"
