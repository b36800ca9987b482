"""Slides to tissue, tiles, nuclei and embeddings, and pictures of the result."""

from contextlib import suppress
from functools import partial

import dagster as dg

from lymphlake.assets.context import COHORTS, LakeResource
from lymphlake.assets.previews import materialised, picture, version_of
from lymphlake.assets.stored import cohort_asset, stored_key
from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.work import Done
from lymphlake.report.pictures import as_jpeg, slide_picture

AFTER = {
    "tissue": ["slides"],
    "tiles": ["tissue", "regions"],
    "nuclei": ["tiles"],
    "nucleus_moments": ["nuclei"],
    "tile_embeddings": ["tiles"],
}


def _run(stage: str, lake: Lake, cohort: str) -> Done:
    return work.run() if (work := STAGES[stage](lake, cohort)) else Done()


class WhichSlides(dg.Config):
    slide_ids: list[str] = []
    """By default the first `most`, those with concerns before the others."""
    most: int = 8


@dg.asset(group_name="pictures", deps=[dg.AssetKey("slide_quality"), dg.AssetKey("nuclei")], partitions_def=COHORTS)
def slide_pictures(context: dg.AssetExecutionContext, lake: LakeResource, config: WhichSlides) -> dg.MaterializeResult:
    """For each slide: its tiles, outlines on tissue, a gallery of nuclei by type, and their sizes."""
    opened, cohort = lake.open(), context.partition_key

    def show() -> dict:
        slides = opened.query("from slide_quality where cohort = ? order by concerns is null, slide_id", cohort)
        chosen = slides[slides.slide_id.isin(config.slide_ids)] if config.slide_ids else slides.head(config.most)
        shown: dict = {"dagster/row_count": len(slides)}
        for row in chosen.itertuples():
            caption = f"{row.n_nuclei:,} nuclei; focus {row.focus:.2f}; stain {row.stain_od:.2f}. {row.concerns or ''}"
            with suppress(Refusal):  # a slide that has gone since it was measured is reported by the ingest assets
                shown[row.slide_id] = picture(as_jpeg(slide_picture(opened, cohort, row.slide_id)), "jpeg", caption)
        return shown

    return materialised(
        context,
        context.asset_key,
        version_of(opened.manifest(), ["nuclei", "tiles"], cohort, config.model_dump()),
        show,
    )


ASSETS = [
    *(
        cohort_asset(stage, "imaging", [stored_key(t) for t in tables], partial(_run, stage))
        for stage, tables in AFTER.items()
    ),
    slide_pictures,
]
