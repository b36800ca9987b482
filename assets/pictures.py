"""What is for looking at: pictures of slides, arrays and attention, and the report."""

from collections.abc import Callable
from functools import partial

import dagster as dg
import numpy as np

from lymphlake.assets.context import COHORTS, LakeResource
from lymphlake.assets.previews import as_text, materialised, picture, version_of
from lymphlake.assets.views import RESULT_VIEWS
from lymphlake.lake.store import Lake
from lymphlake.report.array_pictures import array_picture
from lymphlake.report.drawing import jpegs
from lymphlake.report.files import is_current, own_copy
from lymphlake.report.pictures import attention_picture, slide_picture

SLIDES = """
    select cohort, slide_id, concat_ws(
        '; ', stain, format('{:,} nuclei; focus {:.2f}; stain {:.2f}', n_nuclei, focus, stain_od), concerns
    ) as caption
    from slides left join slide_quality using (cohort, slide_id)
    where cohort = ? and slide_id in (select slide_id from tiles)
    order by concerns is null, row_number() over (partition by stain order by slide_id), stain != 'HE', slide_id"""
ARRAYS = """
    select cohort, slide_id, format('{} cores, {} with a patient', count(*), count(patient_id)) as caption
    from tma_cores where cohort = ? and core_id is not null
    group by cohort, slide_id order by count(patient_id) / count(*), slide_id"""
ATTENDED = "select distinct cohort, slide_id, '' as caption from tile_attention where model = 'rr_image' order by all"


class WhichSlides(dg.Config):
    slide_ids: list[str] = []
    """By default the first few, those with concerns before the others."""
    most: int | None = None


def _pictures(
    name: str,
    about: str,
    views: list[str],
    tables: list[str],
    query: str,
    draw: Callable[[Lake, str, str], np.ndarray],
    most: int,
) -> dg.AssetsDefinition:
    by_cohort = "?" in query

    @dg.asset(
        name=name,
        description=about,
        group_name="pictures" if by_cohort else "results",
        deps=[dg.AssetKey(view) for view in views],
        partitions_def=COHORTS if by_cohort else None,
    )
    def asset(context: dg.AssetExecutionContext, lake: LakeResource, config: WhichSlides) -> dg.MaterializeResult:
        opened, cohort = lake.open(), context.partition_key if by_cohort else None

        def show() -> dict:
            slides = opened.query(query, *[cohort] * by_cohort)
            chosen = (
                slides[slides.slide_id.isin(config.slide_ids)] if config.slide_ids else slides.head(config.most or most)
            )
            shown: dict = {"dagster/row_count": len(slides)}
            drawn = jpegs([partial(draw, opened, row.cohort, row.slide_id) for row in chosen.itertuples()])
            for row, jpeg in zip(chosen.itertuples(), drawn, strict=True):
                if jpeg:
                    shown[row.slide_id if by_cohort else f"{row.cohort}: {row.slide_id}"] = picture(
                        jpeg, "jpeg", row.caption
                    )
            return shown

        return materialised(
            context, context.asset_key, version_of(opened.manifest(), tables, cohort, config.model_dump()), show
        )

    return asset


def _written(lake: Lake) -> dict:
    from lymphlake.report.page import write_report

    answers = write_report(lake, own_copy(lake), with_patients=True)
    text = "\n\n".join(as_text(answer, 2000) for answer in answers)
    return {"path": dg.MetadataValue.path(own_copy(lake) / "index.html"), "answers": dg.MetadataValue.md(text)}


@dg.asset(group_name="results", deps=[dg.AssetKey(view) for view in sorted(RESULT_VIEWS)])
def report(context: dg.AssetExecutionContext, lake: LakeResource) -> dg.MaterializeResult:
    """The report, with patients' ids and pictures of tissue. For one to send on, run `lymphlake report`."""
    opened = lake.open()
    version = str(opened.manifest().commit)
    if is_current(opened):
        return materialised(context, context.asset_key, version, partial(_written, opened))
    return dg.MaterializeResult(metadata=_written(opened), data_version=dg.DataVersion(version))


ASSETS = [
    _pictures(
        "slide_pictures",
        "For each slide: its tiles, outlines on tissue, a gallery of nuclei by type, and their sizes.",
        ["slide_quality", "nuclei", "ihc_cells"],
        ["nuclei", "tiles", "ihc_cells", "ihc_markers"],
        SLIDES,
        slide_picture,
        8,
    ),
    _pictures(
        "tma_pictures",
        "Each array's scan, with the patient and status of every core; and if it is not settled, the candidates.",
        ["tma_cores", "region_cores", "tma_orientations"],
        ["scan_cores", "tma_cores", "regions"],
        ARRAYS,
        array_picture,
        48,
    ),
    _pictures(
        "attention_maps",
        "Where the image model looked on each slide, from fits that were not trained on its patients.",
        ["tile_attention"],
        ["tile_attention"],
        ATTENDED,
        attention_picture,
        8,
    ),
    report,
]
