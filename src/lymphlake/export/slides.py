"""Which slides an export covers, and what each one's file is called."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from duckdb import DuckDBPyConnection

from lymphlake.errors import Refusal


@dataclass(frozen=True)
class Chosen:
    cohort: str | None = None
    slide_id: str | None = None

    def slides(self, connection: DuckDBPyConnection, having: str, what: str) -> list[tuple[str, str]]:
        """Those that have rows in the view `having`."""
        query = f"""
            select cohort, slide_id from slides semi join {having} using (cohort, slide_id)
            where cohort = coalesce(?, cohort) and slide_id = coalesce(?, slide_id) order by all"""
        if not (found := connection.execute(query, [self.cohort, self.slide_id]).fetchall()):
            named = " ".join(filter(None, (self.cohort, self.slide_id))) or "the lake"
            raise Refusal(f"{named}: has no {what} to export. The views `slides` and `data_issues` show what there is.")
        return found


def stems(slides: list[tuple[str, str]]) -> Iterator[Path]:
    """Each slide's path within its cohort, less its suffix unless two would then be the same."""
    bare = [Path(cohort, PurePosixPath(slide_id).with_suffix("")) for cohort, slide_id in slides]
    counts = Counter(str(path).casefold() for path in bare)
    return (path if counts[str(path).casefold()] == 1 else Path(*own) for path, own in zip(bare, slides, strict=True))
