"""`lymphlake run` and `lymphlake demo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lymphlake.cli.options import LakeOption, open_lake
from lymphlake.errors import Refusal

if TYPE_CHECKING:
    from lymphlake.lake.store import Lake


def update(lake: Lake, with_models: bool) -> list[str]:
    """Returns the errors of steps that broke. Dagster takes seconds to start, so it is left alone if all is current."""
    from lymphlake.pipeline import inbox
    from lymphlake.pipeline.staleness import stale_cohort, stale_models
    from lymphlake.report.files import is_current

    cohorts = [cohort for cohort in inbox.cohorts(lake) if any(stale_cohort(lake, cohort))]
    if not cohorts and not (with_models and (not is_current(lake) or any(stale_models(lake)))):
        return []
    from lymphlake.dagster_project.launch import run_job

    return run_job(lake, cohorts, with_models)


def _run(lake: Lake, folders: Sequence[Path], with_models: bool) -> None:
    """Other cohorts are run too if they are stale, but only those asked for decide the exit status."""
    from lymphlake.cli.printing import print_cohort, print_results
    from lymphlake.pipeline import inbox
    from lymphlake.pipeline.settings import LakeSettings
    from lymphlake.report.files import own_copy

    settings, asked, errors = LakeSettings.of(lake), [], []
    for folder in folders:
        try:
            asked.append(inbox.link(lake, folder))
        except Refusal as refusal:
            errors.append(str(refusal))
    asked = list(dict.fromkeys(asked)) if folders else inbox.cohorts(lake)
    if asked:
        errors += update(lake, with_models)
    elif not folders:
        print(f"There is no cohort yet. Name a folder, or copy one into {lake.inbox}.")
    failures = [print_cohort(lake, cohort) for cohort in asked]
    failures.append(with_models and print_results(lake, [*asked, *settings.analyses]))
    if asked and with_models and (report := own_copy(lake) / "index.html").exists():
        print(f"\nThe report, with patients' ids: {report}\nFor one to send on, run `lymphlake report`.")
    for error in errors:
        typer.echo(f"error: {error}", err=True)
    if errors or any(failures):
        raise typer.Exit(1)


def run(
    context: typer.Context,
    folders: Annotated[list[Path] | None, typer.Argument(help="Cohort folders; by default, all in the inbox.")] = None,
    no_models: Annotated[bool, typer.Option("--no-models", help="Load and measure only.")] = False,
    lake: LakeOption = None,
) -> None:
    """Link cohort folders into the lake, and bring it up to date.

    Example: lymphlake run ~/data/DLBCL-Morph
    """
    _run(open_lake(context, lake), folders or [], not no_models)


def demo(context: typer.Context, lake: LakeOption = None) -> None:
    """Build three synthetic cohorts, run everything, and print the results.

    Example: lymphlake demo --lake /tmp/demo
    """
    from concurrent.futures import ThreadPoolExecutor

    from lymphlake.demo.cohorts import COHORTS, write_demo
    from lymphlake.pipeline.settings import LakeSettings
    from lymphlake.pipeline.workers import warm_up

    opened = open_lake(context, lake)
    print("All of this data is synthetic.")
    for name, recipe in COHORTS.items():
        print(f"  {name}: {recipe.story}.")
    print(flush=True)
    with ThreadPoolExecutor(1) as beside:  # drawing the slides leaves a core idle
        if not all((opened.inbox / name).exists() for name in COHORTS):
            beside.submit(
                warm_up, LakeSettings.of(opened).workers, opened.root, ["pipeline.images", "models.relapse.mil"]
            )
        folders = write_demo(opened.inbox)
    _run(opened, folders, with_models=True)
    print(f"The lake is {opened.root}. Look at it with `lymphlake ui` or `lymphlake sql`.")
