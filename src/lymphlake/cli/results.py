"""`lymphlake report`, `predict` and `import`."""

from pathlib import Path
from typing import Annotated

import typer

from lymphlake.cli.options import LakeOption, SnapshotOption, open_lake
from lymphlake.errors import Refusal


def report(
    context: typer.Context,
    analysis: Annotated[str | None, typer.Option(metavar="NAME", help="By default, all.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False)] = Path("report"),
    with_patients: Annotated[
        bool, typer.Option("--with-patients", help="Add patients' ids and pictures of tissue. Do not send this on.")
    ] = False,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """Write a report that opens offline. It names no patient and shows no tissue, so it can be sent on.

    Example: lymphlake report --analysis my_cohort --out report
    """
    from lymphlake.report.files import own_copy
    from lymphlake.report.page import write_report

    if out.resolve() == own_copy(opened := open_lake(context, lake, snapshot)):
        raise Refusal(
            f"{out}: is the lake's own copy, which the next run fills with patients' ids. Name another folder."
        )
    print(
        *write_report(opened, out, analysis, with_patients), f"The report is {out.resolve() / 'index.html'}", sep="\n\n"
    )


def predict(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="New patients, laid out as a cohort is. They need no outcomes.")],
    analysis: Annotated[str, typer.Option(metavar="NAME", help="The cohort or analysis that trained the models.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", dir_okay=False)],
    model: Annotated[str | None, typer.Option(metavar="M", help="By default, all that have their inputs.")] = None,
    endpoint: Annotated[str | None, typer.Option(help="os, pfs, rr or no_cr. By default pfs is left out.")] = None,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """Score new patients with frozen models. Nothing is refitted, and nothing of them stays in the lake.

    Example: lymphlake predict new_patient --analysis my_cohort --out scores.csv
    """
    import pandas as pd

    from lymphlake.lake.files import replacing
    from lymphlake.lake.spreadsheets import write_csv
    from lymphlake.pipeline import predicting

    found = predicting.predict(open_lake(context, lake, snapshot), folder, analysis, model, endpoint)
    for line in [*(f"note: {note}" for note in found.notes[:40]), *(f"error: {text}" for text in found.refusals)]:
        typer.echo(line, err=True)
    if not found.scores:
        raise Refusal(f"no model of {analysis} can score {folder}, so {out} is not written.")
    scores = pd.concat(found.scores)
    scores["warnings"] = scores.pop("warnings")
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, list(scores.columns), scores.astype(object).where(scores.notna(), None).to_numpy())
    doubted = scores[scores.warnings != ""].drop_duplicates("patient_id")
    for row in doubted.head(5).itertuples():
        typer.echo(f"warning: patient {row.patient_id}, {row.model}: {row.warnings[:300]}.", err=True)
    print(
        f"Wrote {scores.model.nunique()} models' scores of {scores.patient_id.nunique():,} patients to {out}. "
        "Research use only."
    )
    if len(doubted):
        print(
            f"{len(doubted):,} have inputs that are missing or outside the training range: see the column `warnings`."
        )
    if found.refusals:
        raise typer.Exit(1)


def import_(
    context: typer.Context,
    bundle: Annotated[Path, typer.Argument(exists=True, help="From `lymphlake export model`.")],
    name: Annotated[str | None, typer.Option(help="What to call its analysis here; by default, its own name.")] = None,
    lake: LakeOption = None,
) -> None:
    """Take in another lake's models, and validate them on every cohort here that has their inputs.

    Example: lymphlake import model.zip --name other_hospital
    """
    from lymphlake.cli.printing import print_external
    from lymphlake.cli.run import update
    from lymphlake.pipeline.bundles import import_bundle

    name, count = import_bundle(opened := open_lake(context, lake), bundle, name)
    print(f"Imported {count} models as {name}.", flush=True)
    errors = update(opened, with_models=True)
    print_external(opened, [name, f"{name} (imported)"])
    if errors:
        raise Refusal(" ".join(errors))
