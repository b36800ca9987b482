"""Content keys: the same inputs always give the same key."""

import hashlib
import json
from pathlib import Path


def content_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def file_id(file: Path, name: str) -> str:
    """How weights are known wherever their results are stored: a name, and the start of their SHA-256."""
    return f"{name}@{file_hash(file)[:12]}"
