"""The inbox: one folder, or link to a folder, for each cohort."""

import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from lymphlake.errors import Refusal
from lymphlake.ingest.folder import CohortFolder, visible
from lymphlake.keys import content_key
from lymphlake.lake.store import Lake
from lymphlake.pipeline.hashes import signature

UNUSABLE_IN_NAME = re.compile(r"[\x00-\x1f]|\.\.\.")
"""Dagster cannot name a partition with these."""


def cohorts(lake: Lake) -> list[str]:
    """A link whose folder has vanished still counts, so that it is reported and nothing of it is erased."""
    folders = (path for path in visible(lake.inbox) if path.is_dir() or path.is_symlink())
    return [path.name for path in folders if not UNUSABLE_IN_NAME.search(path.name)]


def link(lake: Lake, folder: Path) -> str:
    """Puts `folder` in the inbox under its own name, which is returned."""
    name, target = (
        folder.absolute().name if folder.name not in ("", "..") else folder.resolve().name,
        CohortFolder(folder).root,
    )
    entry = lake.inbox / name
    if UNUSABLE_IN_NAME.search(name) or name.startswith("."):
        raise Refusal(f"{folder}: cannot name a cohort, which may not start with a dot or hold three. Rename it.")
    if entry.exists() and entry.resolve() != target:
        raise Refusal(
            f"{folder}: the lake already has a cohort {name}, from {entry.resolve()}. Rename one of the folders."
        )
    if not entry.exists():
        lake.inbox.mkdir(exist_ok=True)
        entry.unlink(missing_ok=True)
        entry.symlink_to(target, target_is_directory=True)
    return name


def cohort_signature(lake: Lake, cohort: str) -> str:
    """Changes with any of the cohort's files, those outside its folder too, and with lake.yaml. It reads none of
    them.
    """
    paths = [lake.inbox / cohort, lake.root / "lake.yaml"]
    with suppress(Refusal, OSError):
        folder = CohortFolder(paths[0])
        sections = (folder.config.clinical, folder.config.expression, folder.config.mutations, folder.config.features)
        paths += [path for section in sections for name in section.file for path in folder.configured(name)]
    with suppress(OSError):
        return content_key(signature(paths), version("lymphlake"))
    return "unreadable"


def _seen_file(lake: Lake, cohort: str) -> Path:
    return lake.root / "cache" / f"seen-{content_key(cohort)}"


def note_started(lake: Lake, cohort: str) -> None:
    """Notes the files as a run finds them. The note counts once `note_finished` has been called."""
    _seen_file(lake, cohort).parent.mkdir(exist_ok=True)
    _seen_file(lake, cohort).with_suffix(".started").write_text(cohort_signature(lake, cohort))


def note_finished(lake: Lake, cohort: str) -> None:
    with suppress(FileNotFoundError):
        _seen_file(lake, cohort).with_suffix(".started").replace(_seen_file(lake, cohort))


def has_changed(lake: Lake, cohort: str) -> bool:
    """Since the start of the last run that finished it."""
    seen = _seen_file(lake, cohort)
    return not seen.exists() or seen.read_text() != cohort_signature(lake, cohort)
