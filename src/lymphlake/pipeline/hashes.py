"""Content hashes of the user's files, remembered so that an unchanged slide is never read for one again."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lymphlake.ingest.folder import walk
from lymphlake.keys import content_key, file_hash
from lymphlake.lake.files import write_json
from lymphlake.lake.store import Lake
from lymphlake.progress import progress

UNREADABLE = "unreadable"


def states(paths: Sequence[Path]) -> dict[Path, tuple[int, int, int] | None]:
    """The size, and the times of writing and of any change, of each file at or under `paths`. It reads no content."""
    stats = ((file, file.stat() if file.exists() else None) for path in paths for file in walk(path))
    return {file: stat and (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats}


def _content_hash(paths: Sequence[Path]) -> str:
    try:
        files = [(file.relative_to(path.parent), file_hash(file)) for path in paths for file in walk(path)]
    except OSError:
        return UNREADABLE  # its reader says why
    return files[0][1] if len(files) == 1 and paths[0].is_file() else hashlib.sha256(repr(files).encode()).hexdigest()


def content_hashes(lake: Lake, scope: Sequence[str], groups: Sequence[Sequence[Path]]) -> list[str]:
    """One hash for each group of files and folders. `scope` names the memory that is kept between runs."""
    file = lake.root / "cache" / f"hashes-{content_key(*scope)}.json"
    known: dict[str, str] = json.loads(file.read_text()) if file.exists() else {}
    signatures = [content_key(list(states(group).items())) for group in groups]
    if new := {name: group for name, group in zip(signatures, groups, strict=True) if name not in known}:
        with ThreadPoolExecutor(4) as pool, progress("Hashing files", len(new)) as advance:
            for name, digest in zip(new, pool.map(_content_hash, new.values()), strict=True):
                known[name] = digest
                advance(1)
        write_json(file, {name: known[name] for name in signatures if known[name] != UNREADABLE})
    return [known[name] for name in signatures]
