"""The report's pictures of tissue, which only the copy with patients has."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from lymphlake.errors import Refusal
from lymphlake.imaging.palette import OTHER_COLOUR, TYPE_COLOURS
from lymphlake.lake.store import Lake
from lymphlake.report.array_pictures import array_picture
from lymphlake.report.drawing import as_jpeg, jpegs, open_stored
from lymphlake.report.exhibits import Exhibits
from lymphlake.report.pictures import attention_picture, busiest_window, slide_picture

ZOOM_UM, ZOOM_PX = 256, 1024
FIRST_OF_EACH_STAIN = """
    select slide_id from slides left join slide_quality using (cohort, slide_id)
    where cohort = $cohort and slide_id in (select slide_id from tiles where cohort = $cohort and for_nuclei)
    qualify row_number() over (partition by stain order by concerns is null, slide_id) = 1
    order by stain != 'HE', slide_id limit 2"""
ARRAYS = """
    select slide_id from tma_cores where cohort = $cohort and core_id is not null
    group by slide_id order by count(patient_id) / count(*), slide_id limit 2"""
ATTENDED = (
    "select distinct slide_id from tile_attention where cohort = $cohort and model = 'rr_image' order by all limit 1"
)


@dataclass(frozen=True)
class Picture:
    title: str
    file: str
    outlines: dict[str, str]
    """For each colour, an SVG path over the picture. With any, the picture can be zoomed."""


def _zoomable(lake: Lake, cohort: str, slide_id: str) -> tuple[np.ndarray, dict[str, str]]:
    with open_stored(lake, cohort, slide_id) as slide:
        if not (window := busiest_window(lake, cohort, slide_id, slide, ZOOM_UM)):
            raise Refusal("has no nuclei.")
        (box, cells), paths = window, dict[str, str]()
        rgb = slide.read(box, slide.mpp * box.width / ZOOM_PX)
    for kind, rows in cells.dropna().groupby("cell_type"):
        rings = ((np.stack(outline) - box[:2]) * ZOOM_PX / box.width for outline in rows.outline)
        colour = "#{:02x}{:02x}{:02x}".format(*TYPE_COLOURS.get(kind, OTHER_COLOUR))
        paths[colour] = paths.get(colour, "") + "".join(
            f"M{' '.join(map('{:g}'.format, r.round(1).ravel()))}Z" for r in rings
        )
    return rgb, paths


def pictures(lake: Lake, exhibits: Exhibits, cohort: str) -> Iterator[Picture]:
    """A few of each kind, those with concerns first. A slide that cannot be read now is passed over."""

    def stored(title: str, jpeg: bytes, outlines: dict[str, str]) -> Picture:
        (exhibits.folder / (file := exhibits.file(".jpg"))).write_bytes(jpeg)
        return Picture(title, file, outlines)

    kinds = {"Nuclei of": (FIRST_OF_EACH_STAIN, slide_picture), "Cores of": (ARRAYS, array_picture)}
    kinds["Attention on"] = (ATTENDED, attention_picture)
    chosen = {title: exhibits.rows(query, cohort=cohort)[1].slide_id for title, (query, _) in kinds.items()}
    for slide_id in chosen["Nuclei of"][:1]:
        with suppress(Refusal):
            rgb, outlines = _zoomable(lake, cohort, slide_id)
            yield stored(f"Outlines on {ZOOM_UM} µm of {slide_id}", as_jpeg(rgb), outlines)
    drawers = {
        f"{title} {s}": partial(kinds[title][1], lake, cohort, s) for title, slides in chosen.items() for s in slides
    }
    for title, jpeg in zip(drawers, jpegs(list(drawers.values())), strict=True):
        if jpeg:
            yield stored(title, jpeg, {})
