"""Nuclei, cores and attention as GeoJSON for QuPath, in level-0 pixels."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import shapely
from duckdb import DuckDBPyConnection

from lymphlake.export.slides import Chosen, stems
from lymphlake.imaging.palette import OTHER_COLOUR, TYPE_COLOURS, heat_colour
from lymphlake.lake.files import replacing
from lymphlake.lake.store import Lake, literal
from lymphlake.progress import progress

MEASUREMENTS = {
    "nuclei": (
        *("nucleus_id", "area_um2", "perimeter_um", "major_axis_um", "minor_axis_um", "circularity", "solidity"),
        *("chromatin_density", "type_probability"),
    ),
    "ihc_cells": ("nucleus_id", "area_um2", "nucleus_od", "ring_od", "grade"),
}
CLASS = {"nuclei": "cell_type", "ihc_cells": "if(is_positive, 'positive', 'negative')"}
ROWS_AT_ONCE = 20_000
CORES = """
    select c.*, r.patient_id as owner, r.geometry, r.region_id, s.percent_positive, s.h_score, s.n_cells
    from region_cores as r
    join scan_cores as c using (cohort, slide_id, core_id)
    left join ihc_core_scores as s using (cohort, slide_id, core_id)
    where cohort = ? and slide_id = ? order by r.region_id"""
ATTENTION = """
    from tile_attention where cohort = ? and slide_id = ?
    qualify dense_rank() over (order by analysis != cohort, analysis, model != 'rr_image', model) = 1
    order by tile_id"""


def _cells(connection: DuckDBPyConnection, view: str, cohort: str, slide_id: str) -> Iterator[str]:
    """The text is made in SQL, since a slide has millions of coordinates."""
    colours = " ".join(f"when {literal(name)} then '{list(colour)}'" for name, colour in TYPE_COLOURS.items())
    values = ", ".join(f"""'"{name}":' || if(isfinite({name}), {name}, null)""" for name in MEASUREMENTS[view])
    query = f"""
        select concat(
            '{{"type":"Feature","geometry":{{"type":"Polygon","coordinates":[', (outline || outline[:1])::text,
            ']}},"properties":{{"objectType":"detection","classification":{{"name":', to_json({CLASS[view]}),
            ',"color":', case {CLASS[view]} {colours} else '{list(OTHER_COLOUR)}' end,
            '}},"measurements":{{', concat_ws(',', {values}), '}}}}}}'
        )
        from {view} where cohort = ? and slide_id = ?"""
    for batch in connection.sql(query, params=[cohort, slide_id]).to_arrow_reader(ROWS_AT_ONCE):
        yield from batch[0].to_pylist()


def _feature(shape: shapely.Geometry, kind: str, measurements: dict, **properties: object) -> str:
    known = {name: float(value) for name, value in measurements.items() if pd.notna(value)}
    geometry = json.loads(shapely.to_geojson(shapely.make_valid(shape, method="structure", keep_collapsed=False)))
    own = {"objectType": kind, "measurements": known} | properties
    return json.dumps({"type": "Feature", "geometry": geometry, "properties": own})


def _cores(connection: DuckDBPyConnection, cohort: str, slide_id: str) -> Iterator[str]:
    for core in connection.execute(CORES, [cohort, slide_id]).df().to_dict("records"):
        measurements = {name: core[name] for name in ("row", "col", "percent_positive", "h_score", "n_cells")}
        name, kind = " ".join(filter(None, (core["core_id"], core["owner"]))), {"name": f"core, {core['status']}"}
        yield _feature(shapely.from_wkt(core["geometry"]), "annotation", measurements, name=name, classification=kind)


def _attention(connection: DuckDBPyConnection, cohort: str, slide_id: str) -> Iterator[str]:
    for tile in connection.execute(ATTENTION, [cohort, slide_id]).df().itertuples():
        box = shapely.box(tile.x_px, tile.y_px, tile.x_px + tile.width_px, tile.y_px + tile.height_px)
        measurements = {"attention": tile.attention, "attention_rank": tile.attention_rank}
        yield _feature(box, "tile", measurements, name=tile.model, color=heat_colour(tile.attention_rank))


def _write(file: Path, features: Iterable[str]) -> list[Path]:
    """Nothing, if there are no features."""
    if (first := next(features := iter(features), None)) is None:
        return []
    with replacing(file) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.write(f'{{"type":"FeatureCollection","features":[\n{first}')
        stream.writelines(f",\n{feature}" for feature in features)
        stream.write("\n]}\n")
    return [file]


def export_geojson(lake: Lake, chosen: Chosen, out: Path) -> list[Path]:
    """For each slide, `<stem>.geojson` with its cells, and where it has them `.cores.geojson` and
    `.attention.geojson`.
    """
    written = []
    with lake.connect() as connection:
        slides = chosen.slides(connection, "tiles", "measured slide")
        is_one_file = len(slides) == 1 and out.suffix.lower() == ".geojson"
        with progress("Exporting", len(slides)) as advance:
            for own, stem in zip(
                slides, [out.with_suffix("")] if is_one_file else (out / s for s in stems(slides)), strict=True
            ):
                cells = (cell for view in MEASUREMENTS for cell in _cells(connection, view, *own))
                for suffix, features in (
                    ("", cells),
                    (".cores", _cores(connection, *own)),
                    (".attention", _attention(connection, *own)),
                ):
                    written += _write(Path(f"{stem}{suffix}.geojson"), features)
                advance(1)
    return written
