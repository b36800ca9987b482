"""A slide's work in parts, so that all workers share a large slide and an interrupted run resumes within it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import feather

from lymphlake.lake.files import replacing
from lymphlake.pipeline.work import Files, Job, parts_folder


def _write_part(file: Path, make: Callable[[], pa.Table]) -> None:
    if not file.exists():
        with replacing(file) as scratch:
            feather.write_feather(make(), scratch)


def in_parts(
    root: Path, key: str, makers: Sequence[Callable[[], pa.Table]], gather: Callable[[list[Path]], Files]
) -> Job:
    """`key` is the plan's. Any part that is already stored under it is trusted."""
    files = [parts_folder(root, key) / f"{number}.arrow" for number in range(len(makers))]
    return Job(partial(gather, files), [partial(_write_part, *pair) for pair in zip(files, makers, strict=True)])


def read_parts(files: Sequence[Path]) -> Iterator[pa.Table]:
    return map(feather.read_table, files)
