"""Checking the lake's files against its manifests, and freeing those that nothing needs."""

import shutil
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lymphlake.keys import file_hash
from lymphlake.lake.catalog import files_read_by
from lymphlake.lake.snapshots import with_snapshots
from lymphlake.lake.store import Lake, is_open
from lymphlake.progress import progress


def listed_files(lake: Lake) -> set[str]:
    """What the lake, its history and its snapshots are made of."""
    return {file for version in with_snapshots(lake) for file in version.manifest().all_files()}


def _fault(file: Path) -> str | None:
    try:
        return None if file_hash(file).startswith(file.stem) else "is not as it was written"
    except OSError as error:
        return f"cannot be read ({error.strerror})"


def verify(lake: Lake) -> dict[str, str | None]:
    """What is wrong with each file, if anything. A file is named by its hash, so every byte is checked."""
    faults = {}
    with lake.writing(), ThreadPoolExecutor(4) as pool:
        files = sorted(listed_files(lake))
        with progress("Verifying", len(files)) as advance:
            for file, fault in zip(files, pool.map(_fault, (lake.root / file for file in files)), strict=True):
                faults[file] = fault
                advance(1)
    return faults


def drop_damaged(lake: Lake, damaged: Collection[str]) -> None:
    """Withdraws the work that held these files, so that the next run redoes it. Snapshots stay as they are."""
    with lake.writing(alone=True):
        with lake.editing() as manifest:
            manifest.units = {at: u for at, u in manifest.units.items() if not set(u.files.values()) & set(damaged)}
            manifest.history = {t: [f for f in files if f not in damaged] for t, files in manifest.history.items()}
            manifest.drop_outdated()
        for file in damaged:
            (lake.root / file).unlink(missing_ok=True)
        shutil.rmtree(lake.root / "cache" / "seen", ignore_errors=True)


def _remove(path: Path) -> int:
    if path.is_dir() and not path.is_symlink():
        size = sum(map(_remove, path.iterdir()))
        path.rmdir()
        return size
    size = path.lstat().st_size
    path.unlink()
    return size


def free(lake: Lake, grace_s: float, spare_readers: bool = True) -> list[int]:
    """Removes what is unlisted, and has been for `grace_s`. Returns the sizes. The caller must be writing alone."""
    with lake.lock():
        needed, old, catalogs = listed_files(lake), time.time() - grace_s, []
        for catalog in (file for version in with_snapshots(lake) for file in version.superseded_catalogs()):
            if spare_readers and is_open(catalog):
                needed |= files_read_by(catalog)
            else:
                catalogs.append(catalog)
        data = (file for file in lake.root.glob("data/*/*") if file.relative_to(lake.root).as_posix() not in needed)
        patterns = ("work/*", ".*.tmp", "catalogs/.*", "snapshots/*/catalogs/.*", "cache/done/*")
        unneeded = [*data, *catalogs, *(path for pattern in patterns for path in lake.root.glob(pattern))]
        return [_remove(path) for path in unneeded if path.lstat().st_mtime <= old or not spare_readers]
