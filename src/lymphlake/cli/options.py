"""The options that most commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lymphlake.lake.store import Lake

LakeOption = Annotated[
    Path | None, typer.Option("--lake", metavar="DIR", help="The lake; else $LYMPHLAKE_HOME, else ./lake.")
]
SnapshotOption = Annotated[str | None, typer.Option(metavar="NAME", help="Read this snapshot of the lake.")]
MppOption = Annotated[
    float | None, typer.Option("--mpp", min=0.05, max=20, help="µm per pixel, in place of what the files state.")
]


def open_lake(context: typer.Context, folder: Path | None, snapshot: str | None = None) -> Lake:
    """`--lake` may come before the command or after it."""
    from lymphlake.lake.store import Lake

    return Lake(folder or context.obj, snapshot)
