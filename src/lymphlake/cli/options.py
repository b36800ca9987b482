"""The option that most commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lymphlake.lake.store import Lake

LakeOption = Annotated[
    Path | None, typer.Option("--lake", metavar="DIR", help="The lake; else $LYMPHLAKE_HOME, else ./lake.")
]


def open_lake(context: typer.Context, folder: Path | None) -> "Lake":
    """`--lake` may come before the command or after it."""
    from lymphlake.lake.store import Lake

    return Lake(folder or context.obj)
