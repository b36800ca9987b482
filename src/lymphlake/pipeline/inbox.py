"""The inbox: one folder, or link to a folder, for each cohort."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from lymphlake.errors import Refusal
from lymphlake.ingest.folder import CohortFolder, visible
from lymphlake.keys import content_key
from lymphlake.lake.files import scratch_file, write_json
from lymphlake.lake.store import Lake
from lymphlake.pipeline.forgotten import Forgotten
from lymphlake.pipeline.hashes import UNREADABLE, states

READERS_VERSION = 2
"""Raised when a reader gives other rows for the same file."""
SETTLE_S = 15
"""A run that nobody asked for takes only files that have not changed for this long."""
UNUSABLE_IN_NAME = re.compile(r"[\x00-\x1f]|\.\.\.")
"""Dagster cannot name a partition with these."""


def cohorts(lake: Lake) -> list[str]:
    """A link whose folder has vanished still counts, so that it is reported and nothing of it is erased."""
    folders = (path for path in visible(lake.inbox) if path.is_dir() or path.is_symlink())
    names = (path.name for path in folders if not UNUSABLE_IN_NAME.search(path.name))
    return [name for name in names if not Forgotten(lake, name).has("cohort")]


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
        with scratch_file(lake.inbox) as scratch:
            scratch.symlink_to(target, target_is_directory=True)
            scratch.replace(entry)
    Forgotten(lake, name).readmit_cohort()
    return name


def _state(lake: Lake, cohort: str) -> dict[str, str]:
    """A key for each of the cohort's files, those outside its folder too, for lake.yaml and for the release."""
    paths = [root := lake.inbox / cohort, lake.root / "lake.yaml"]
    with suppress(Refusal, OSError):
        folder = CohortFolder(root)
        sections = (folder.config.clinical, folder.config.expression, folder.config.mutations, folder.config.features)
        names = [name for section in sections for name in section.file] + [*filter(None, [folder.config.hgnc])]
        paths += [path for name in names for path in folder.configured(name)]
    try:
        found = {str(file).removeprefix(f"{root}/"): content_key(state) for file, state in states(paths).items()}
    except OSError:
        found = {"(its folder)": UNREADABLE}
    return found | {"(the release)": content_key(version("lymphlake"), READERS_VERSION)}


def cohort_signature(lake: Lake, cohort: str) -> str:
    return content_key(_state(lake, cohort))


def _seen_file(lake: Lake, cohort: str) -> Path:
    return lake.root / "cache" / "seen" / content_key(cohort)


def note_started(lake: Lake, cohort: str) -> None:
    """Notes the files as a run finds them, by hashes of their names. It counts once `note_finished` is called."""
    seen = {content_key(name): key for name, key in _state(lake, cohort).items()}
    write_json(_seen_file(lake, cohort).with_suffix(".started"), seen)


def note_finished(lake: Lake, cohort: str) -> None:
    with suppress(FileNotFoundError):
        _seen_file(lake, cohort).with_suffix(".started").replace(_seen_file(lake, cohort))


def is_arriving(lake: Lake, cohort: str, paths: Sequence[Path]) -> bool:
    """Whether any of these files has only just changed. If so, the present run does not count as having seen it."""
    if arriving := any(state and abs(time.time() - state[2] / 1e9) < SETTLE_S for state in states(paths).values()):
        _seen_file(lake, cohort).with_suffix(".started").unlink(missing_ok=True)
    return arriving


def changes(lake: Lake, cohort: str) -> dict[str, list[str]]:
    """The files that differ from the start of the last run that finished the cohort."""
    if not (file := _seen_file(lake, cohort)).exists():
        return {"no run has finished it": []}
    seen, now = json.loads(file.read_text()), _state(lake, cohort)
    before = {name: seen.pop(content_key(name), None) for name in now}
    found = {
        "new": [name for name in now if before[name] is None],
        "changed": [name for name in now if before[name] not in (None, now[name])],
        "removed": [f"{len(seen)} files"] * bool(seen),
    }
    return {how: names for how, names in found.items() if names}
