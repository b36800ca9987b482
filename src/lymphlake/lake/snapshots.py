"""Named snapshots. One is a copy of the manifest, so it costs no space until the lake moves on."""

import re
import shutil

from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake

NAME = re.compile(r"\w[\w .-]{0,79}")


def take_snapshot(lake: Lake, name: str) -> Lake:
    if not NAME.fullmatch(name):
        raise Refusal(f"{name}: cannot name a snapshot. Use up to 80 letters, digits, spaces, dots and dashes.")
    with lake.writing(), lake.lock():
        if name.casefold() in map(str.casefold, lake.snapshots()):
            raise Refusal(f"{name}: this snapshot exists, and is never overwritten. Choose another name.")
        lake.manifest().save(lake.root / "snapshots" / name / "manifest.json")
    (snapshot := Lake(lake.root, name)).connect().close()
    return snapshot


def delete_snapshot(lake: Lake, name: str) -> None:
    folder = Lake(lake.root, name).folder
    with lake.lock():
        (folder / "manifest.json").unlink()
        shutil.rmtree(folder)


def with_snapshots(lake: Lake) -> list[Lake]:
    """Every snapshot, and last the lake as it is now."""
    return [*(Lake(lake.root, name) for name in lake.snapshots()), lake]
