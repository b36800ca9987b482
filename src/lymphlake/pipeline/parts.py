"""A slide's work in parts, so that all workers share a large slide and an interrupted run resumes within it."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import feather

from lymphlake.lake.manifest import put_in_place, scratch_file
from lymphlake.pipeline.work import Files, Job


def _write_part(file: Path, make: Callable[[], pa.Table]) -> None:
    if not file.exists():
        with scratch_file(file.parent) as scratch:
            feather.write_feather(make(), scratch)
            put_in_place(scratch, file)


def in_parts(folder: Path, makers: Sequence[Callable[[], pa.Table]], gather: Callable[[list[Path]], Files]) -> Job:
    """`folder` must be named by the work's content key, since any part that is already there is trusted."""
    files = [folder / f"{number}.arrow" for number in range(len(makers))]
    return Job(partial(gather, files), [partial(_write_part, *pair) for pair in zip(files, makers, strict=True)])


@contextmanager
def read_parts(files: Sequence[Path]) -> Iterator[Iterator[pa.Table]]:
    """One at a time. They are removed once the block has succeeded."""
    yield map(feather.read_table, files)
    if files:
        shutil.rmtree(files[0].parent, ignore_errors=True)
