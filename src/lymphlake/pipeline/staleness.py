"""What the next run would do, and why. Nothing here writes to the lake."""

from collections import Counter
from collections.abc import Iterator

from lymphlake.ingest.issues import some
from lymphlake.lake.store import Lake
from lymphlake.pipeline import inbox
from lymphlake.pipeline.analyses.stages import MODEL_STAGES
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.tables import KINDS
from lymphlake.pipeline.work import RETRY, Work


def _reasons(work: Work) -> Counter[tuple[str, str]]:
    """How many units are stale, by owner and reason."""
    units, reasons = work.lake.manifest().units, Counter((at.owner, "no longer wanted") for at in work.unwanted())
    for at in work.stale():
        changed = "failed last time" if at in units and units[at].key == RETRY else work.changed
        reasons[at.owner, changed if at in units else "not done yet"] += 1
    return reasons


def stale_cohort(lake: Lake, cohort: str) -> Iterator[str]:
    if changes := inbox.changes(lake, cohort):
        yield "; ".join(f"{how}: {some(names, 4)}" if names else how for how, names in changes.items()) + "."
    for at, unit in lake.manifest().units.items():
        if at.owner == cohort and at.stage in (*KINDS, "slides", "annotations") and unit.key == RETRY:
            yield f"its {at.stage} could not be read last time."
    for stage, plan in STAGES.items():
        for (_, reason), count in _reasons(work).items() if (work := plan(lake, cohort)) else ():
            yield f"{stage} of {count} slides: {reason}."


def kept_versions(lake: Lake, cohort: str) -> Iterator[str]:
    """What no run can bring up to date, until its user mends it."""
    if not (lake.inbox / cohort).exists():
        yield "its folder is gone from the inbox; what was loaded is kept."
    if len(kept := lake.query("select file from sources where cohort = ? and status = 'stale'", cohort).file):
        yield f"{some(kept)} was refused; the views hold the last good version."


def stale_models(lake: Lake) -> Iterator[str]:
    for stage, plan in MODEL_STAGES.items():
        for (analysis, reason), count in _reasons(plan(lake)).items():
            yield f"{count} of {stage}{f' for {analysis}' * bool(analysis)}: {reason}."
