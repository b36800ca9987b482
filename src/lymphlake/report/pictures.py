"""Pictures of tissue: the proof that what was measured is the tumour, and where a model looked."""

import cv2
import numpy as np
import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.imaging.palette import TYPE_COLOURS, heat_colour
from lymphlake.imaging.slide import Box, Slide
from lymphlake.imaging.survey import BOX_COLUMNS
from lymphlake.lake.store import Lake
from lymphlake.report.drawing import PANEL, blank, open_stored, outlined, overview, square, titled, write

THUMBNAIL = 48
GALLERY_COLUMNS = 10
NO_NUCLEI = pd.DataFrame(columns=["outline", "cell_type"])
CUT_TO_REGION = """
    select t.* replace (
        least(t.width_px, r.x_px + r.width_px - t.x_px) as width_px, least(t.height_px, r.y_px + r.height_px -
        t.y_px) as height_px
    )
    from tiles as t join regions as r using (cohort, slide_id, region_id)"""


def _corners(box: tuple, scale: float) -> tuple[list[int], list[int]]:
    corners = np.rint(np.array(Box(*box).bounds) * scale).astype(int).tolist()
    return corners[:2], corners[2:]


def _gallery(slide: Slide, nuclei: pd.DataFrame) -> np.ndarray:
    canvas, top = blank(), 0
    for kind, rows in list(nuclei.groupby("cell_type"))[:7]:
        write(canvas, f"{kind}: {rows.share.iloc[0]:.0%}", 0, top + 12)
        for column, row in enumerate(rows.itertuples()):
            picture = outlined(slide, square(row.x_px, row.y_px, 16, slide), THUMBNAIL - 2, rows.iloc[[column]])
            canvas[top + 16 : top + 14 + THUMBNAIL, column * THUMBNAIL : (column + 1) * THUMBNAIL - 2] = picture
        top += THUMBNAIL + 18
    return canvas


def _sizes(sizes: pd.DataFrame) -> np.ndarray:
    canvas, floor, per_um2 = blank(), PANEL - 30, 4
    table = sizes.pivot_table("n_nuclei", "area_from_um2", "cell_type", fill_value=0).cumsum(axis=1)
    for kind in table.columns[::-1]:
        for area, count in table[kind].items():
            top = round(floor * (1 - count / table.to_numpy().max()))
            cv2.rectangle(
                canvas,
                (round(area * per_um2), top),
                (round((area + 2) * per_um2), floor),
                TYPE_COLOURS.get(kind, (150,) * 3),
                cv2.FILLED,
            )
    for area in range(0, PANEL // per_um2, 20):
        write(canvas, str(area), area * per_um2, floor + 16)
    return canvas


def _cells(lake: Lake, cohort: str, slide_id: str) -> str:
    """The SQL for a slide's cells, with $1 and $2 for it. On IHC, a cell's type is its call."""
    is_he = len(lake.query("from stored.slides where cohort = ? and slide_id = ? and stain = 'HE'", cohort, slide_id))
    source = "from nuclei" if is_he else "select *, if(is_positive, 'positive', 'negative') as cell_type from ihc_cells"
    return f"({source} where cohort = $1 and slide_id = $2)"


def busiest_window(
    lake: Lake, cohort: str, slide_id: str, slide: Slide, side_um: float
) -> tuple[Box, pd.DataFrame] | None:
    """A square about the most crowded tile, and the `outline` and `cell_type` of its cells."""
    cells = _cells(lake, cohort, slide_id)
    query = (
        f"select avg(x_px) as x, avg(y_px) as y from {cells} group by tile_id order by count(*) desc, tile_id limit 1"
    )
    if (centre := lake.query(query, cohort, slide_id)).empty:
        return None
    box = square(centre.x[0], centre.y[0], side_um, slide)
    query = f"select outline, cell_type from {cells} where x_px between $3 and $5 and y_px between $4 and $6"
    return box, lake.query(query, cohort, slide_id, *box.bounds)


def slide_picture(lake: Lake, cohort: str, slide_id: str) -> np.ndarray:
    """The tiles used and left out, outlines on the most crowded tile, a gallery by type, and the sizes."""
    cells, own = _cells(lake, cohort, slide_id), "cohort = $1 and slide_id = $2"
    with open_stored(lake, cohort, slide_id) as slide:
        whole, scale = overview(slide)
        tiles = lake.query(f"from ({CUT_TO_REGION}) where {own}", cohort, slide_id)
        for quality, *box in tiles[["quality", *BOX_COLUMNS]].itertuples(index=False):
            colour, width = ((0, 114, 178), 1) if quality == "ok" else ((213, 94, 0), 2)
            cv2.rectangle(whole, *_corners(tuple(box), scale), colour, width)
        first = titled(whole, "Tiles: blue, used; orange, left out")
        if not (window := busiest_window(lake, cohort, slide_id, slide, 120)):
            return first
        sample = f"""
            with drawn as (
                select nucleus_id, count(*) over (partition by cell_type) / count(*) over () as share
                from {cells}
                qualify row_number() over (partition by cell_type order by hash(nucleus_id)) <= {GALLERY_COLUMNS}
            )
            select x_px, y_px, outline, cell_type, share from {cells} join drawn using (nucleus_id)
            order by nucleus_id"""
        sizes = f"""
            select cell_type, floor(area_um2 / 2.5) * 2.5 as area_from_um2, count(*) as n_nuclei from {cells}
            where not truncated group by all"""
        second = titled(outlined(slide, window[0], PANEL, window[1]), "Outlines, over 120 um")
        third = titled(_gallery(slide, lake.query(sample, cohort, slide_id)), "Random nuclei of each type")
    fourth = titled(_sizes(lake.query(sizes, cohort, slide_id)), "Nuclear area in square um, by type")
    return np.vstack([np.hstack([first, second]), np.hstack([third, fourth])])


def attention_picture(lake: Lake, cohort: str, slide_id: str, model: str = "rr_image") -> np.ndarray:
    """Attention from blue (least) to red (most) within each patient, beside the highest and lowest tiles."""
    query = f"""
        select t.*, attention_rank from tile_attention join ({CUT_TO_REGION}) as t using (cohort, slide_id, tile_id)
        where cohort = ? and slide_id = ? and model = ?
        qualify dense_rank() over (order by analysis != cohort, analysis) = 1
        order by attention_rank desc, attention desc, tile_id"""
    if (tiles := lake.query(query, cohort, slide_id, model)).empty:
        raise Refusal(f"{slide_id}: {model} has not scored this slide. `model_fits` says why.")
    with open_stored(lake, cohort, slide_id) as slide:
        whole, scale = overview(slide)
        heat, side, extremes = whole.copy(), PANEL // 4, blank()
        for rank, *box in tiles[["attention_rank", *BOX_COLUMNS]][::-1].itertuples(index=False):
            cv2.rectangle(heat, *_corners(tuple(box), scale), heat_colour(rank), cv2.FILLED)
        count = min(4, max(1, len(tiles) // 2))
        for top, title, chosen in ((20, "Highest", tiles.head(count)), (side + 60, "Lowest", tiles[::-1].head(count))):
            write(extremes, title, 0, top - 6)
            for column, box in enumerate(chosen[BOX_COLUMNS].itertuples(index=False)):
                extremes[top : top + side - 2, column * side : (column + 1) * side - 2] = outlined(
                    slide, Box(*box[:2], *[max(box[2:])] * 2), side - 2, NO_NUCLEI
                )
    return np.hstack(
        [
            titled(cv2.addWeighted(heat, 0.6, whole, 0.4, 0), f"Attention of {model}: blue, least; red, most"),
            titled(extremes, ""),
        ]
    )
