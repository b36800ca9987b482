"""`lymphlake`. Each command imports what it needs when it runs, so that `--help` and `sql` start at once."""

import sys

import typer

from lymphlake.cli import arrays, check, export, nuclei, query, results, run, status, ui, upkeep
from lymphlake.cli.options import LakeOption
from lymphlake.errors import Refusal

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback()
def lymphlake(context: typer.Context, lake: LakeOption = None) -> None:
    """A data lake for lymphoma research. For research use only.

    Example: lymphlake demo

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
    results.report,
    results.predict,
    results.import_,
    nuclei.segment,
    arrays.dearray,
    nuclei.train_nuclei,
    nuclei.picture,
    upkeep.snapshot,
    upkeep.verify,
    upkeep.gc,
    upkeep.forget,
):
    app.command(command.__name__.rstrip("_").replace("_", "-"))(command)
app.add_typer(export.app, name="export")


def main() -> None:
    try:
        app()
    except (Refusal, OSError) as error:
        sys.exit(f"error: {error}")
