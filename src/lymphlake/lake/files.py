"""Writing files so that a crash, a power cut or a full disk leaves each as it was, or whole."""

import errno
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def scratch_name(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.tmp"


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A name to write under, which no reader looks at and which is gone afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = scratch_name(folder)
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(scratch: Path, file: Path) -> None:
    _sync(scratch)
    scratch.replace(file)
    _sync(file.parent)


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A name to write under, which becomes `file` if the block succeeds."""
    with scratch_file(file.parent) as scratch:
        yield scratch
        put_in_place(scratch, file)


def write_json(file: Path, content: object) -> None:
    with replacing(file) as scratch:
        scratch.write_text(json.dumps(content), encoding="utf-8")


def is_out_of_space(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
