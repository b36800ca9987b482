"""Slides to tissue, cores, tiles, nuclei, IHC and embeddings."""

from functools import partial

from lymphlake.assets.stored import cohort_asset, stored_key
from lymphlake.lake.store import Lake
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.work import Done

AFTER = {
    "tissue": ["slides"],
    "scan_cores": ["tissue", "regions"],
    "tiles": ["scan_cores"],
    "nuclei": ["tiles"],
    "nucleus_moments": ["nuclei"],
    "ihc_cells": ["tiles"],
    "ihc_counts": ["ihc_cells"],
    "tile_embeddings": ["tiles"],
}


def _run(stage: str, lake: Lake, cohort: str) -> Done:
    return work.run() if (work := STAGES[stage](lake, cohort)) else Done()


ASSETS = [
    cohort_asset(stage, "imaging", [stored_key(table) for table in tables], partial(_run, stage))
    for stage, tables in AFTER.items()
]
