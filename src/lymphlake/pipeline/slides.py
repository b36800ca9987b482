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
from lymphlake.lake.tables import TABLES
from lymphlake.pipeline.forgotten import Forgotten
from lymphlake.pipeline.hashes import content_hashes
from lymphlake.pipeline.inbox import READERS_VERSION, is_arriving
from lymphlake.pipeline.settings import LakeSettings
from lymphlake.pipeline.tables import open_folder, store_tables, with_bookkeeping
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
    arrays = set(lake.query("select tma_id from stored.tma_cores where cohort = ?", cohort).tma_id)
    markers = LakeSettings.of(lake).ihc.markers
    with issues.catching():
        return find_slides(folder, arrays, issues, markers)
    return None


def _hashes(lake: Lake, at: UnitId, folder: CohortFolder, paths: list[Path]) -> dict[str, str]:
    return dict(zip(map(folder.label, paths), content_hashes(lake, at, [[path] for path in paths]), strict=True))


def _remembered(lake: Lake, cohort: str, slides: list[SlideFile]) -> list[SlideFile]:
    forgotten = Forgotten(lake, cohort)
    forgotten.add("slide", [s.slide_id for s in slides if s.patient_id and forgotten.has("patient", s.patient_id)])
    return [slide for slide in slides if not forgotten.has("slide", slide.slide_id)]


def _behind_a_lost_link(folder: CohortFolder, slide_id: str) -> bool:
    path = folder.root / slide_id
    return not path.exists() and any(part.is_symlink() and not part.exists() for part in (path, *path.parents))


def ingest_slides(lake: Lake, cohort: str, hash_pixels: bool = True, unattended: bool = False) -> Done:
    """An `unattended` run leaves out new slides that are still being written, and waits for any other such file."""
    if (folder := open_folder(lake, cohort)) is None:
        return Done()
    at, issues = UnitId("slides", cohort), Issues()
    slides, maps = _find(lake, cohort, folder, issues), _hashes(lake, at, folder, slide_maps(folder))
    known = set(lake.query("select slide_id from stored.slides where cohort = ? and error is null", cohort).slide_id)
    if lost := sorted(slide_id for slide_id in known if _behind_a_lost_link(folder, slide_id)):
        message = "is behind a link that leads nowhere, so the slides are kept as they were. Mount its share again."
        issues.add("error", lost[0], message)
        slides = None
    slides = slides and _remembered(lake, cohort, slides)
    if unattended and slides:
        arriving = {slide.slide_id for slide in slides if is_arriving(lake, cohort, slide.parts)}
        if arriving & known or is_arriving(lake, cohort, slide_maps(folder)):
            return Done()
        slides = [slide for slide in slides if slide.slide_id not in arriving]
    hashes = content_hashes(
        lake, (cohort, "slide files"), [slide.parts if hash_pixels else [] for slide in slides or ()]
    )
    key = content_key(READERS_VERSION, maps, hashes, slides and [asdict(slide) | {"path": None} for slide in slides])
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
        facts |= {fact_name("array", cohort, slide.slide_id): slide.tma_id for slide in slides if slide.tma_id}
        new = Unit(key, store_tables(lake, cohort, {"slides": pd.DataFrame(rows)}), facts)
    lake.commit({at: with_bookkeeping(lake, at, key, new, maps, issues)})
    return Done(redone=len(hashes))


def ingest_annotations(lake: Lake, cohort: str, heard: Issues | None = None, unattended: bool = False) -> Done:
    if (folder := open_folder(lake, cohort)) is None or (slides := _find(lake, cohort, folder, Issues())) is None:
        return Done()
    at, issues = UnitId("annotations", cohort), replace(heard or Issues(), found=[])
    if unattended and is_arriving(lake, cohort, annotation_files(folder)):
        return Done()
    hashes = _hashes(lake, at, folder, annotation_files(folder))
    key = content_key(
        READERS_VERSION, hashes, hashes and [(s.slide_id, s.stain, s.tma_id) for s in slides], folder.config.annotations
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
    forgotten = Forgotten(lake, cohort)
    regions = forgotten.without("regions", TABLES["regions"].conform(regions, {"cohort": cohort})).to_pandas()
    refused = {slide_id for slide_id in refused if not forgotten.has("slide", slide_id)}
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
