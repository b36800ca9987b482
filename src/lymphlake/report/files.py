"""Where a report lies, and putting a new one there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from lymphlake.errors import Refusal
from lymphlake.lake.files import scratch_name
from lymphlake.lake.store import Lake

INDEX, FILES = "index.html", "report_files"
GENERATOR = '<meta name="generator" content="lymphlake">'


def own_copy(lake: Lake) -> Path:
    """Dagster's, which has patients' ids and pictures."""
    return lake.root / "report"


def stamp(commit: int) -> str:
    return f'<meta name="lake-commit" content="{commit}">'


def _head(folder: Path) -> str:
    with (folder / INDEX).open(encoding="utf-8", errors="replace") as stream:
        return stream.read(600)


def is_current(lake: Lake) -> bool:
    return (own_copy(lake) / INDEX).exists() and stamp(lake.manifest().commit) in _head(own_copy(lake))


@contextmanager
def replacing_report(lake: Lake, out: Path) -> Iterator[Path]:
    """A folder to write in. An earlier report's files all go, since they may show what the new one must not."""
    if (out / INDEX).exists() and GENERATOR not in _head(out):
        raise Refusal(f"{out / INDEX}: is not a report, and is not overwritten. Name another folder.")
    ((scratch := scratch_name(out)) / FILES).mkdir(parents=True)
    try:
        yield scratch
        with FileLock(lake.root / ".report.lock"):
            shutil.rmtree(out / FILES, ignore_errors=True)
            for name in (FILES, INDEX):
                (scratch / name).replace(out / name)
    finally:
        shutil.rmtree(scratch)
