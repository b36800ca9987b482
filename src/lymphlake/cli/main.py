"""`lymphlake`. Each command imports what it needs when it runs, so that `--help` and `sql` start at once."""

import sys

import typer

from lymphlake.cli import check, nuclei, query, run, status, ui
from lymphlake.cli.options import LakeOption
from lymphlake.errors import Refusal

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback()
def lymphlake(context: typer.Context, lake: LakeOption = None) -> None:
    """A data lake for lymphoma research. For research use only.

    Exit status: 0 done; 1 something failed or was refused, with all the rest committed; 2 usage.
    """
    context.obj = lake


for command in (
    run.demo,
    check.check,
    run.run,
    query.sql,
    ui.ui,
    status.status,
    nuclei.segment,
    nuclei.train_nuclei,
    nuclei.picture,
):
    app.command()(command)


def main() -> None:
    try:
        app()
    except (Refusal, OSError) as error:
        sys.exit(f"error: {error}")
