"""Pictures of tissue: the proof that what was measured is the tumour, and where a model looked."""

import cv2
import numpy as np
import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.imaging.patches import open_slide
from lymphlake.imaging.slide import Box, Slide
from lymphlake.lake.store import Lake

PANEL = 480
THUMBNAIL = 48
GALLERY_COLUMNS = 10
# Bright on H&E, and told apart by colour-blind readers.
TYPE_COLOURS = {
    "neoplastic": (255, 225, 0),
    "inflammatory": (0, 225, 255),
    "connective": (0, 158, 115),
    "dead": (0, 0, 0),
    "epithelial": (213, 94, 0),
}
OTHER_COLOUR = (255, 255, 255)
NO_NUCLEI = pd.DataFrame(columns=["outline", "cell_type"])
BOX = ["x_px", "y_px", "width_px", "height_px"]
CUT_TO_REGION = """
    select t.* replace (
        least(t.width_px, r.x_px + r.width_px - t.x_px) as width_px, least(t.height_px, r.y_px + r.height_px -
        t.y_px) as height_px
    )
    from tiles as t join regions as r using (cohort, slide_id, region_id)"""


def open_stored(lake: Lake, cohort: str, slide_id: str) -> Slide:
    found = lake.query(
        "select mpp from slides where cohort = ? and slide_id = ? and status != 'failed'", cohort, slide_id
    )
    if found.empty:
        raise Refusal(f"{slide_id}: is not a readable slide of {cohort}. The `slides` view lists them.")
    return open_slide(lake.inbox / cohort / slide_id, found.mpp[0])


def _write(canvas: np.ndarray, text: str, x: int, y: int) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0), 1, cv2.LINE_AA)


def _blank(height: int = PANEL, width: int = PANEL) -> np.ndarray:
    return np.full((height, width, 3), 255, np.uint8)


def _titled(panel: np.ndarray, title: str) -> np.ndarray:
    out = _blank(PANEL + 22, PANEL + 8)
    out[22 : 22 + min(len(panel), PANEL), : min(panel.shape[1], PANEL)] = panel[:PANEL, :PANEL]
    _write(out, title, 0, 15)
    return out


def _overview(slide: Slide) -> tuple[np.ndarray, float]:
    """The whole slide within a panel, and its pixels for each of the slide's."""
    scale = PANEL / max(slide.box[2:])
    rgb = slide.overview(max(1, int(1 / scale)))[0]
    return cv2.resize(rgb, [max(1, round(n * scale)) for n in slide.box[2:]], interpolation=cv2.INTER_AREA), scale


def _corners(box: tuple, scale: float) -> tuple[list[int], list[int]]:
    corners = np.rint(np.array(Box(*box).bounds) * scale).astype(int).tolist()
    return corners[:2], corners[2:]


def outlined(slide: Slide, box: Box, side: int, nuclei: pd.DataFrame) -> np.ndarray:
    rgb = cv2.resize(slide.read(box, slide.mpp * box.width / side), (side, side))
    for outline, kind in zip(nuclei.outline, nuclei.cell_type, strict=True):
        points = np.rint(16 * ((np.stack(outline) - box[:2]) * side / box.width - 0.5)).astype(np.int32)
        cv2.polylines(rgb, [points], True, TYPE_COLOURS.get(kind, OTHER_COLOUR), 1, cv2.LINE_AA, 4)
    return rgb


def _square(x: float, y: float, side_um: float, slide: Slide) -> Box:
    side = round(side_um / slide.mpp)
    return Box(round(x - side / 2), round(y - side / 2), side, side)


def _gallery(slide: Slide, nuclei: pd.DataFrame) -> np.ndarray:
    canvas, top = _blank(), 0
    for kind, rows in list(nuclei.groupby("cell_type"))[:7]:
        _write(canvas, f"{kind}: {rows.share.iloc[0]:.0%}", 0, top + 12)
        for column, row in enumerate(rows.itertuples()):
            picture = outlined(slide, _square(row.x_px, row.y_px, 16, slide), THUMBNAIL - 2, rows.iloc[[column]])
            canvas[top + 16 : top + 14 + THUMBNAIL, column * THUMBNAIL : (column + 1) * THUMBNAIL - 2] = picture
        top += THUMBNAIL + 18
    return canvas


def _sizes(sizes: pd.DataFrame) -> np.ndarray:
    canvas, floor, per_um2 = _blank(), PANEL - 30, 4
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
        _write(canvas, str(area), area * per_um2, floor + 16)
    return canvas


def slide_picture(lake: Lake, cohort: str, slide_id: str) -> np.ndarray:
    """The tiles used and left out, outlines on the most crowded tile, a gallery by type, and the sizes."""

    def rows(query: str, *parameters: object) -> pd.DataFrame:
        return lake.query(query.format(own="cohort = $1 and slide_id = $2"), cohort, slide_id, *parameters)

    with open_stored(lake, cohort, slide_id) as slide:
        overview, scale = _overview(slide)
        for quality, *box in rows(f"from ({CUT_TO_REGION}) where {{own}}")[["quality", *BOX]].itertuples(index=False):
            cv2.rectangle(
                overview, *_corners(tuple(box), scale), *(((0, 114, 178), 1) if quality == "ok" else ((213, 94, 0), 2))
            )
        panels = [_titled(overview, "Tiles: blue, used; orange, left out")]
        busiest = rows(
            "select avg(x_px) as x, avg(y_px) as y from nuclei where {own} group by tile_id "
            "order by count(*) desc, tile_id limit 1"
        )
        if len(busiest):
            box = _square(busiest.x[0], busiest.y[0], 120, slide)
            near = rows(
                "select outline, cell_type from nuclei where {own} and x_px between $3 and $5 and y_px "
                "between $4 and $6",
                *box.bounds,
            )
            sample = rows(
                f"""
                with drawn as (
                    select nucleus_id, count(*) over (partition by cell_type) / count(*) over () as share
                    from nuclei where {{own}}
                    qualify row_number() over (partition by cell_type order by hash(nucleus_id)) <= {GALLERY_COLUMNS}
                )
                select x_px, y_px, outline, cell_type, share from nuclei join drawn using (nucleus_id)
                where {{own}} order by nucleus_id"""
            )
            panels += [
                _titled(outlined(slide, box, PANEL, near), "Outlines, over 120 um"),
                _titled(_gallery(slide, sample), "Random nuclei of each type"),
            ]
            panels.append(_titled(_sizes(rows("from nucleus_sizes where {own}")), "Nuclear area in square um, by type"))
    return np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]) if len(panels) == 4 else panels[0]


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
        overview, scale = _overview(slide)
        heat, side, extremes = overview.copy(), PANEL // 4, _blank()
        for rank, *box in tiles[["attention_rank", *BOX]][::-1].itertuples(index=False):
            colour = [
                np.interp(rank, [0, 0.5, 1], channel)
                for channel in zip((33, 80, 220), (240, 240, 240), (215, 25, 28), strict=True)
            ]
            cv2.rectangle(heat, *_corners(tuple(box), scale), colour, cv2.FILLED)
        count = min(4, max(1, len(tiles) // 2))
        for top, title, chosen in ((20, "Highest", tiles.head(count)), (side + 60, "Lowest", tiles[::-1].head(count))):
            _write(extremes, title, 0, top - 6)
            for column, box in enumerate(chosen[BOX].itertuples(index=False)):
                extremes[top : top + side - 2, column * side : (column + 1) * side - 2] = outlined(
                    slide, Box(*box[:2], *[max(box[2:])] * 2), side - 2, NO_NUCLEI
                )
    return np.hstack(
        [
            _titled(cv2.addWeighted(heat, 0.6, overview, 0.4, 0), f"Attention of {model}: blue, least; red, most"),
            _titled(extremes, ""),
        ]
    )


def as_jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
