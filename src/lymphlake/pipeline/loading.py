"""Reading a folder into a lake that is then thrown away, as `check` and `predict` do. Real lakes run the assets."""

from collections.abc import Iterable
from pathlib import Path

from lymphlake.ingest.issues import Issues
from lymphlake.lake.store import Lake
from lymphlake.pipeline import inbox
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.slides import ingest_annotations, ingest_slides
from lymphlake.pipeline.tables import KINDS, ingest, register


def load(
    lake: Lake, folder: Path, stages: Iterable[str] = (), heard: Issues | None = None, hash_pixels: bool = True
) -> dict[str, int]:
    """Ingests `folder` and runs the imaging `stages`. Returns how much each kind of table and each stage redid."""
    register(lake, cohort := inbox.link(lake, folder))
    redone = {kind: ingest(lake, cohort, kind, heard).redone for kind in KINDS}
    ingest_slides(lake, cohort, hash_pixels)
    ingest_annotations(lake, cohort, heard)
    return redone | {stage: work.run().redone for stage in stages if (work := STAGES[stage](lake, cohort))}
