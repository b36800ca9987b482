"""`lymphlake ui`."""

import os
import sys
from typing import Annotated

import typer

from lymphlake.cli.options import LakeOption, open_lake


def ui(
    context: typer.Context, port: Annotated[int, typer.Option(min=1, max=65535)] = 3000, lake: LakeOption = None
) -> None:
    """Open Dagster's UI on 127.0.0.1, with the daemon that watches the inbox.

    Example: lymphlake ui --port 3000
    """
    from lymphlake.dagster_project.instance import dagster_home, open_instance
    from lymphlake.lake.store import HOME_VARIABLE

    opened = open_lake(context, lake)
    open_instance(opened).dispose()
    print(
        f"Dagster is starting at http://127.0.0.1:{port}. Copy a cohort's folder into {opened.inbox} to load it.",
        flush=True,
    )
    os.environ.update({HOME_VARIABLE: str(opened.root), "DAGSTER_HOME": str(home := dagster_home(opened))})
    os.chdir(home)  # Dagster would import from the working folder, and read any dagster.yaml or .env there
    serve = [
        "dev",
        "-m",
        "lymphlake.dagster_project.definitions",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--log-level",
        "warning",
    ]
    os.execv(sys.executable, [sys.executable, "-m", "dagster", *serve])
