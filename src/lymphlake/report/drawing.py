"""What the pictures of tissue share: opening a stored slide, panels, and outlines."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cv2
import numpy as np
import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.imaging.palette import OTHER_COLOUR, TYPE_COLOURS
from lymphlake.imaging.patches import open_slide
from lymphlake.imaging.slide import Box, Slide
from lymphlake.lake.store import Lake

PANEL = 480


def open_stored(lake: Lake, cohort: str, slide_id: str) -> Slide:
    found = lake.query(
        "select mpp from stored.slides where cohort = ? and slide_id = ? and mpp is not null", cohort, slide_id
    )
    if found.empty:
        raise Refusal(f"{slide_id}: is not a readable slide of {cohort}. The `slides` view lists them.")
    return open_slide(lake.inbox / cohort / slide_id, found.mpp[0])


def write(canvas: np.ndarray, text: str, x: int, y: int, size: float = 0.42) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, (0, 0, 0), 1, cv2.LINE_AA)


def blank(height: int = PANEL, width: int = PANEL) -> np.ndarray:
    return np.full((height, width, 3), 255, np.uint8)


def titled(panel: np.ndarray, title: str, size: tuple[int, ...] = (PANEL, PANEL)) -> np.ndarray:
    out = blank(size[0] + 22, size[1] + 8)
    out[22 : 22 + min(len(panel), size[0]), : min(panel.shape[1], size[1])] = panel[: size[0], : size[1]]
    write(out, title, 0, 15)
    return out


def overview(slide: Slide, side: int = PANEL) -> tuple[np.ndarray, float]:
    """The whole slide within a square, and its pixels for each of the slide's."""
    scale = side / max(slide.box[2:])
    rgb = slide.overview(max(1, round(1.15 / scale)))[0]  # a little coarser is often a whole level smaller
    return cv2.resize(rgb, [max(1, round(n * scale)) for n in slide.box[2:]], interpolation=cv2.INTER_AREA), scale


def square(x: float, y: float, side_um: float, slide: Slide) -> Box:
    side = round(side_um / slide.mpp)
    return Box(round(x - side / 2), round(y - side / 2), side, side)


def outlined(slide: Slide, box: Box, side: int, nuclei: pd.DataFrame) -> np.ndarray:
    rgb = cv2.resize(slide.read(box, slide.mpp * box.width / side), (side, side))
    for outline, kind in nuclei[["outline", "cell_type"]].dropna().itertuples(index=False):
        points = np.rint(16 * ((np.stack(outline) - box[:2]) * side / box.width - 0.5)).astype(np.int32)
        cv2.polylines(rgb, [points], True, TYPE_COLOURS.get(kind, OTHER_COLOUR), 1, cv2.LINE_AA, 4)
    return rgb


def as_jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def jpegs(drawers: Sequence[Callable[[], np.ndarray]]) -> list[bytes | None]:
    """Drawn side by side. None for a slide that cannot be read now, which the ingest assets report."""

    def attempt(draw: Callable[[], np.ndarray]) -> bytes | None:
        with suppress(Refusal):
            return as_jpeg(draw())
        return None

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(attempt, drawers))
