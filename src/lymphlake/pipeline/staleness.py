"""What the next run would do, and why."""

from collections import Counter
from collections.abc import Iterator

from lymphlake.ingest.folder import visible
from lymphlake.ingest.issues import some
from lymphlake.lake.store import Lake
from lymphlake.models.catalogue import FAMILIES
from lymphlake.pipeline import inbox
from lymphlake.pipeline.analyses.planning import plan_family
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.work import RETRY, Work


def _reasons(work: Work) -> Counter[tuple[str, str]]:
    """How many units are stale, by owner and reason."""
    units = work.lake.manifest().units
    return Counter(
        (
            at.owner,
            "not done yet"
            if at not in units
            else "failed last time"
            if units[at].key == RETRY
            else "inputs or settings have changed",
        )
        for at in work.stale()
    )


def stale_cohort(lake: Lake, cohort: str) -> Iterator[str]:
    if not visible(lake.inbox / cohort):
        yield "its folder is gone from the inbox; what was loaded is kept."
        return
    if inbox.has_changed(lake, cohort):
        yield "its files or lake.yaml have changed since it was last run."
    if len(kept := lake.query("select file from sources where cohort = ? and status = 'stale'", cohort).file):
        yield f"{some(kept)} was refused; the views hold the last good version."
    for stage, plan in STAGES.items():
        for (_, reason), count in _reasons(work).items() if (work := plan(lake, cohort)) else ():
            yield f"{stage} of {count} slides: {reason}."


def stale_models(lake: Lake) -> Iterator[str]:
    for family in FAMILIES:
        for (analysis, reason), count in _reasons(plan_family(lake, family)).items():
            yield f"{count} {family} fits of {analysis}: {reason}."
