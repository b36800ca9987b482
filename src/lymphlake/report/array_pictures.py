"""A picture of a tissue microarray, with the patient and status of every core."""

import cv2
import numpy as np
import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake
from lymphlake.report.drawing import open_stored, overview, titled, write

SIDE = 1400
CANDIDATES = 4
BLUE, ORANGE, GREEN = (0, 114, 178), (213, 94, 0), (0, 158, 115)
STATUS_COLOURS = {"ok": BLUE, "moved": BLUE, "control": GREEN}
CORES = """
    select c.* replace (
        if(n_regions is null, c.patient_id, owner) as patient_id, if(is_disputed, 'disputed', status) as status
    )
    from scan_cores as c
    left join (
        select cohort, slide_id, core_id, count(*) as n_regions, min(patient_id) as owner, bool_or(disagrees) as
        is_disputed
        from region_cores group by all
    ) using (cohort, slide_id, core_id)
    where c.cohort = ? and c.slide_id = ?"""


def _labelled(rgb: np.ndarray, scale: float, cores: pd.DataFrame) -> np.ndarray:
    canvas = cv2.addWeighted(rgb, 0.55, np.full_like(rgb, 255), 0.45, 0)
    size = float(np.clip(cores.radius_px.median() * scale / 110, 0.3, 0.5))
    for core in cores.itertuples():
        x, y, radius = (round(at * scale) for at in (core.x_px, core.y_px, core.radius_px))
        cv2.circle(canvas, (x, y), radius, STATUS_COLOURS.get(core.status, ORANGE), 2, cv2.LINE_AA)
        place = "" if pd.isna(core.row) else f"map {core.row:.0f},{core.col:.0f}"
        lines = [core.core_id, core.patient_id, place, None if core.status == "ok" else core.status]
        for number, line in enumerate(filter(None, lines), start=-1):
            width = cv2.getTextSize(line[:16], cv2.FONT_HERSHEY_SIMPLEX, size, 1)[0][0]
            write(canvas, line[:16], x - width // 2, y + round(number * size * 32), size)
    return canvas


def array_picture(lake: Lake, cohort: str, slide_id: str) -> np.ndarray:
    """If the scan's orientation is not settled, the best candidates are drawn below it."""
    if (cores := lake.query(CORES, cohort, slide_id)).empty:
        raise Refusal(f"{slide_id}: has no cores. It is no array's scan in {cohort}, or `data_issues` says why.")
    with open_stored(lake, cohort, slide_id) as slide:
        rgb, scale = overview(slide, SIDE)
    ways = lake.query("from tma_orientations where cohort = ? and slide_id = ? order by rank", cohort, slide_id)
    missing = lake.query("from tma_cores where cohort = ? and slide_id = ? and status = 'missing'", cohort, slide_id)
    title = (
        f"{ways.orientation[0]}; {len(missing)} of the map's cores are missing"
        if ways.is_chosen.any()
        else "Not settled"
    )
    panels = [titled(_labelled(rgb, scale, cores), title, rgb.shape)]
    layout = lake.query(
        "from stored.tma_cores where cohort = ? and tma_id = ? and kind != 'blank'", cohort, cores.tma_id[0]
    )
    for way in () if ways.is_chosen.any() else ways.head(CANDIDATES).itertuples():
        tried = pd.DataFrame(np.stack(way.places), columns=["row", "col"]).assign(core_id=way.core_ids)
        tried = tried.merge(layout, "left", ["row", "col"]).merge(cores[["core_id", "x_px", "y_px", "radius_px"]])
        tried["status"] = tried.kind.replace("patient", "ok").fillna("not on the map")
        title = f"Candidate: {way.orientation}, with {way.n_conflicts} cores where the map has none"
        panels.append(titled(_labelled(rgb, scale, tried.fillna({"patient_id": ""})), title, rgb.shape))
    return np.vstack(panels)
