"""`lymphlake check`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lymphlake.cli.options import LakeOption


def check(folder: Annotated[Path, typer.Argument(help="A cohort's folder.")], lake: LakeOption = None) -> None:
    """Say how a folder would be read, what is wrong, and how long a run would take. Changes nothing.

    Example: lymphlake check ~/data/my_cohort
    """
    import pandas as pd

    from lymphlake.cli.printing import print_cohort, print_table
    from lymphlake.ingest.issues import some
    from lymphlake.pipeline.inspection import inspected

    with inspected(folder) as found:
        if found.heard.readings:
            print("How it is read:")
            print_table(pd.DataFrame(found.heard.readings).rename(columns={"field": "read as"}))
            print()
        refused = print_cohort(found.lake, found.cohort, ["error", "warning", "info"])
        print("\nWho has what:")
        for kind, has in found.who_has_what().items():
            without = f"; not {some(has.index[~has], 5)}" if has.any() and not has.all() else ""
            print(f"  {kind}: {has.sum():,} of {len(has):,}{without}")
        print("\nModels:")
        models = pd.DataFrame(
            [(f"{m.name} ({endpoint})", reason or "") for m, endpoint, reason in found.models()],
            columns=["name", "reason"],
        )
        for reason, rows in models.groupby("reason"):
            print(f"  {f'cannot run, as {reason[:-1]}' if reason else 'can run'}: {', '.join(rows.name)}")
        minutes = found.seconds(cores := os.cpu_count() or 1) / 60
        print(f"\nA run would take roughly {minutes:.{int(minutes < 10)}f} minutes on this machine's {cores} cores.")
        print(f"\nA draft cohort.yaml:\n\n{found.draft()}")
    if refused:
        raise typer.Exit(1)
