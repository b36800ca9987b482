"""The ingest stages for slides and their annotations. They provide the facts on which every imaging stage rests."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.imaging.patches import open_slide
from lymphlake.ingest.annotations import annotation_files, read_annotations
from lymphlake.ingest.folder import CohortFolder
from lymphlake.ingest.issues import Issues
from lymphlake.ingest.slides import SlideFile, find_slides, slide_maps
from lymphlake.keys import content_key
from lymphlake.lake.manifest import Unit, UnitId
from lymphlake.lake.store import Lake
from lymphlake.pipeline.hashes import content_hashes
from lymphlake.pipeline.tables import VERSION, open_folder, store_tables, with_bookkeeping
from lymphlake.pipeline.work import Done, fact_name

REFUSED = "refused"
"""The fact about a slide's regions when its annotations could not be read."""


def slide_header(slide: SlideFile) -> dict[str, object]:
    """A row of `slides`."""
    row: dict[str, object] = {name: getattr(slide, name) for name in ("slide_id", "patient_id", "tma_id", "stain")}
    try:
        with open_slide(slide.path, fallback_mpp=slide.fallback_mpp) as opened:
            return row | {
                "mpp": opened.mpp,
                "width_px": opened.box.width,
                "height_px": opened.box.height,
                "vendor": opened.vendor,
            }
    except Refusal as refusal:
        return row | {"error": str(refusal)}


def _find(lake: Lake, cohort: str, folder: CohortFolder, issues: Issues) -> list[SlideFile] | None:
    with issues.catching():
        return find_slides(
            folder, set(lake.query("select tma_id from stored.tma_cores where cohort = ?", cohort).tma_id), issues
        )
    return None


def _hashes(lake: Lake, at: UnitId, folder: CohortFolder, paths: list[Path]) -> dict[str, str]:
    return dict(zip(map(folder.label, paths), content_hashes(lake, at, [[path] for path in paths]), strict=True))


def ingest_slides(lake: Lake, cohort: str, hash_pixels: bool = True) -> Done:
    if (folder := open_folder(lake, cohort)) is None:
        return Done()
    at, issues = UnitId("slides", cohort), Issues()
    slides, maps = _find(lake, cohort, folder, issues), _hashes(lake, at, folder, slide_maps(folder))
    hashes = content_hashes(
        lake, (cohort, "slide files"), [slide.parts if hash_pixels else [] for slide in slides or ()]
    )
    key = content_key(VERSION, maps, hashes, slides and [asdict(slide) | {"path": None} for slide in slides])
    if lake.manifest().units.get(at, Unit("")).key == key:
        return Done(current=len(hashes))
    new = None
    if slides is not None:
        rows = [slide_header(slide) | {"sha256": digest} for slide, digest in zip(slides, hashes, strict=True)]
        facts = {
            fact_name("slide", cohort, str(row["slide_id"])): json.dumps([row["sha256"], row["mpp"], row["stain"]])
            for row in rows
            if "error" not in row
        }
        new = Unit(key, store_tables(lake, cohort, {"slides": pd.DataFrame(rows)}), facts)
    lake.commit({at: with_bookkeeping(lake, at, key, new, maps, issues)})
    return Done(redone=len(hashes))


def ingest_annotations(lake: Lake, cohort: str, heard: Issues | None = None) -> Done:
    if (folder := open_folder(lake, cohort)) is None or (slides := _find(lake, cohort, folder, Issues())) is None:
        return Done()
    at, issues = UnitId("annotations", cohort), replace(heard or Issues(), found=[])
    hashes = _hashes(lake, at, folder, annotation_files(folder))
    key = content_key(
        VERSION, hashes, hashes and [(s.slide_id, s.stain, s.tma_id) for s in slides], folder.config.annotations
    )
    if lake.manifest().units.get(at, Unit("")).key == key:
        return Done(current=len(hashes))
    regions, refused = read_annotations(folder, slides, issues)
    last_good = lake.query(
        "select * exclude (cohort) from stored.regions where cohort = ? and ?", cohort, issues.has_errors
    )
    last_good = last_good[last_good.slide_id.isin(refused) | ~last_good.slide_id.isin(regions.slide_id)]
    regions = regions[~regions.slide_id.isin(refused)]
    regions = pd.concat([part for part in (regions, last_good) if len(part)] or [regions])
    # A slide's regions are known by their shapes alone, so that correcting a patient's id redoes no image.
    shapes = {
        slide: content_key(rows[["region_id", "geometry"]].to_numpy().tolist())
        for slide, rows in regions.groupby("slide_id")
    }
    facts = {
        fact_name("regions", cohort, slide): fact for slide, fact in (dict.fromkeys(refused, REFUSED) | shapes).items()
    }
    new = Unit(key, store_tables(lake, cohort, {"regions": regions}), facts)
    failed = {
        issue.file: "stale" if len(last_good) else "refused" for issue in issues.found if issue.severity == "error"
    }
    lake.commit({at: with_bookkeeping(lake, at, key, new, hashes, issues, failed)})
    return Done(redone=len(hashes))
