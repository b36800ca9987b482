"""`lymphlake snapshot`, `verify`, `gc` and `forget`."""

import sys
from typing import Annotated

import typer

from lymphlake.cli.options import LakeOption, open_lake
from lymphlake.errors import Refusal


def snapshot(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="With none, the snapshots are listed.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it, so that gc can free its files.")] = False,
    lake: LakeOption = None,
) -> None:
    """Keep the data and results as they are now, under a name. Commands that read take --snapshot NAME.

    Example: lymphlake snapshot paper-2027
    """
    from lymphlake.lake.snapshots import delete_snapshot, take_snapshot

    opened = open_lake(context, lake)
    if name is None:
        print("\n".join(opened.snapshots()) or "There is no snapshot.")
    elif delete:
        delete_snapshot(opened, name)
        print(f"{name} is deleted.")
    else:
        print(f"{name} is kept. Any DuckDB client can open {take_snapshot(opened, name).folder / 'lake.duckdb'}.")


def verify(
    context: typer.Context,
    repair: Annotated[bool, typer.Option("--repair", help="Withdraw damaged work, for the next run to redo.")] = False,
    lake: LakeOption = None,
) -> None:
    """Check every file of the lake, its history and its snapshots against the hash in its manifest.

    Example: lymphlake verify
    """
    from lymphlake.lake import upkeep

    faults = upkeep.verify(opened := open_lake(context, lake))
    if not (damaged := {file: fault for file, fault in faults.items() if fault}):
        print(f"All {len(faults):,} files are whole.")
        return
    for file, fault in damaged.items():
        typer.echo(f"error: {file}: {fault}.", err=True)
    if repair:
        upkeep.drop_damaged(opened, damaged)
    mend = "Their work is withdrawn: `lymphlake run` redoes it" if repair else "Restore them, or add --repair"
    raise Refusal(f"{len(damaged):,} of {len(faults):,} files are damaged. {mend}.")


def gc(
    context: typer.Context,
    older_than: Annotated[
        float, typer.Option(min=0, metavar="MINUTES", help="Keep what was superseded more recently than this.")
    ] = 60,
    lake: LakeOption = None,
) -> None:
    """Free superseded files. Those of a snapshot, or of a connection that is still open, are kept.

    Example: lymphlake gc --older-than 0
    """
    from lymphlake.lake.upkeep import free

    with (opened := open_lake(context, lake)).writing(alone=True):
        sizes = free(opened, 60 * older_than)
    recent = f" What was superseded in the last {older_than:g} minutes is kept: see --older-than." * (older_than > 0)
    print(f"Freed {len(sizes):,} files, of {sum(sizes) / 1e6:,.1f} MB.{recent}")


def forget(
    context: typer.Context,
    cohort: str,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="Only this patient.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    lake: LakeOption = None,
) -> None:
    """Erase a cohort or a patient from the lake for good, and refit the models. Your own files are not touched.

    Example: lymphlake forget my_cohort --patient 0042
    """
    from lymphlake.cli.run import update
    from lymphlake.dagster_project.instance import erase_history
    from lymphlake.pipeline.erasing import Erasure

    erasure = Erasure(opened := open_lake(context, lake), cohort, patient)
    lines, who = list(erasure.statement()), "the cohort" if patient is None else f"patient {patient} of"
    print(f"This erases {who} {cohort}, and cannot be undone.", *lines, sep="\n  ", flush=True)
    if not yes and not (sys.stdin.isatty() and typer.confirm("Erase?")):
        raise Refusal("nothing was erased. To go ahead, add --yes.")
    had_models = not opened.query("from model_fits limit 1").empty
    with opened.writing(alone=True):
        erasure.run()
        erase_history(opened)
    print("Erased. Bringing the rest up to date.", flush=True)
    for error in update(opened, with_models=had_models):
        typer.echo(f"warning: {error}", err=True)
