"""A cohort in DLBCL-Morph's layout: `Patches/`, `Cells/` and `Cells/cell_shapes.csv`, at 0.25 µm/px."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
import yaml
from duckdb import DuckDBPyConnection
from PIL import Image

from lymphlake.errors import Refusal
from lymphlake.export.slides import Chosen
from lymphlake.imaging.outlines import Outlines, paint
from lymphlake.imaging.patches import PATCH_PX, open_slide
from lymphlake.imaging.quality import passes_patch_filter
from lymphlake.imaging.slide import Box, Slide
from lymphlake.imaging.tiles import region_pixels
from lymphlake.ingest.morph_cells import MORPH_FEATURES
from lymphlake.ingest.slides import MORPH_MPP
from lymphlake.lake.spreadsheets import write_csv
from lymphlake.lake.store import Lake
from lymphlake.progress import progress

PER_PIXEL = {"px": MORPH_MPP, "px²": MORPH_MPP**2}
REGIONS = """
    select r.*, s.stain, s.mpp from regions as r join slides as s using (cohort, slide_id)
    where cohort = ? and slide_id = ? and r.patient_id is not null order by region_id"""
TILES = (
    "select x_px, y_px, width_px, height_px from tiles "
    "where cohort = ? and slide_id = ? and region_id = ? and for_nuclei"
)
NUCLEI = f"""
    select x_px, y_px, outline, {
    ", ".join(f"{ours} / {PER_PIXEL.get(unit or '', 1)}" for _, ours, unit in MORPH_FEATURES)
}
    from nuclei
    where cohort = $1 and slide_id = $2 and region_id = $3 and not truncated and (cell_type, area_um2 >= $4) in (
        select (cell_type, is_large) from cell_populations join cohorts using (cohort, population) where cohort = $1
    )
    order by nucleus_id"""
LARGE = "select 2 * (settings ->> '$.nuclei.small_lymphocyte_um2')::double, synthetic from cohorts where cohort = ?"


def folder_name(patient_id: str) -> str:
    """Any id as the name of one visible folder."""
    return quote(patient_id, safe=" ").replace(".", "%2E").replace("~", "%7E")


def _patches(slide: Slide, origin: np.ndarray, tiles: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """The column and row of each patch whose centre is in a measured tile."""
    side = PATCH_PX * MORPH_MPP / slide.mpp
    for x, y, width, height in tiles.to_numpy():
        low, high = (
            np.ceil((np.array(at) - origin) / side - 0.5).astype(int) for at in ((x, y), (x + width, y + height))
        )
        yield from ((column, row) for row in range(low[1], high[1]) for column in range(low[0], high[0]))


def _mask(outline: shapely.Geometry) -> np.ndarray:
    box = Box.around(*outline.bounds)
    paint(mask := np.zeros((box.height, box.width), np.uint8), np.array([outline]), np.array([1]), box[:2])
    return mask


class _Writer:
    def __init__(self, connection: DuckDBPyConnection, cohort: str, out: Path, masks: bool) -> None:
        self.connection, self.cohort, self.out, self.masks = connection, cohort, out, masks
        [(self.large, self.synthetic)] = connection.execute(LARGE, [cohort]).fetchall()
        self.regions, self.folders = Counter[str](), set[tuple[str, str]]()

    def region(self, slide: Slide, region: dict) -> Iterator[tuple]:
        """Writes its patches and masks, and yields its rows of cell_shapes.csv."""
        patient, stain, own = (
            region["patient_id"],
            region["stain"],
            [self.cohort, region["slide_id"], region["region_id"]],
        )
        shape = shapely.from_wkt(region["geometry"]) if region["geometry"] else shapely.box(*slide.box.bounds)
        origin, side = np.array([region["x_px"], region["y_px"]]), PATCH_PX * MORPH_MPP / slide.mpp
        self.regions[patient] += 1
        name, folder = f"{self.regions[patient]}_{{1}}_{{0}}".format, folder_name(patient)
        for place in dict.fromkeys(_patches(slide, origin, self.connection.execute(TILES, own).df())):
            box = Box._make(map(round, [*(origin + side * np.array(place)), side, side]))
            if passes_patch_filter(rgb := region_pixels(slide, box, shape, PATCH_PX)):
                (self.out / (parent := f"Patches/{stain}/{folder}")).mkdir(parents=True, exist_ok=True)
                Image.fromarray(rgb).save(self.out / parent / f"{name(*place)}.png", compress_level=1)
                self.folders.add((parent, patient))
        number = 0
        for batch in self.connection.sql(NUCLEI, params=[*own, self.large]).to_arrow_reader(10_000):
            outlines = Outlines.from_arrow(pa.chunked_array([batch["outline"]]))
            outlines.points *= slide.mpp / MORPH_MPP
            centres = np.column_stack([batch["x_px"], batch["y_px"]])
            places, shapes = (
                ((centres - origin) // side).astype(int),
                zip(*(c.to_pylist() for c in batch.columns[3:]), strict=True),
            )
            for place, outline, values in zip(places, outlines.polygons(), shapes, strict=True):
                number += 1
                if self.masks:
                    (cells := self.out / "Cells" / folder / name(*place)).mkdir(parents=True, exist_ok=True)
                    np.save(cells / f"{number}.npy", _mask(outline))
                yield patient, name(*place), number, *values


def export_morph(lake: Lake, cohort: str, out: Path, masks: bool = True) -> None:
    """The nuclei are those that the cohort's features describe, so the folder loads with the same `geometry`."""
    if out.exists() and any(out.iterdir()):
        raise Refusal(f"{out}: is not empty, and its files would be read as part of the cohort. Name a new folder.")
    with lake.connect() as connection:
        slides = Chosen(cohort).slides(connection, "tiles", "measured slide")
        writer = _Writer(connection, cohort, out, masks)

        def rows() -> Iterator[tuple]:
            with progress("Exporting", len(slides)) as advance:
                for _, slide_id in slides:
                    if regions := connection.execute(REGIONS, [cohort, slide_id]).df().to_dict("records"):
                        with open_slide(lake.inbox / cohort / slide_id, regions[0]["mpp"]) as slide:
                            yield from (row for region in regions for row in writer.region(slide, region))
                    advance(1)

        (out / "Cells").mkdir(parents=True)
        with (out / "Cells" / "cell_shapes.csv").open("w", encoding="utf-8", newline="") as stream:
            write_csv(stream, ["patient_id", "patch_id", "cell_number", *(name for name, *_ in MORPH_FEATURES)], rows())
    if renamed := sorted(pair for pair in writer.folders if folder_name(pair[1]) != pair[1]):
        with (out / "slides.csv").open("w", encoding="utf-8", newline="") as stream:
            write_csv(stream, ["slide", "patient_id"], renamed)
    if writer.synthetic:
        (out / "cohort.yaml").write_text(yaml.safe_dump({"synthetic": True}), encoding="utf-8")
