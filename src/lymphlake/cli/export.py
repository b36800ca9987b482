"""`lymphlake export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lymphlake.cli.options import LakeOption, SnapshotOption, open_lake

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Hand results to other tools.\n\nExample: lymphlake export tables patients outcomes --out study.xlsx",
)

Out = Annotated[Path, typer.Option("--out", metavar="PATH", help="A folder; or a file, if there is only one.")]
Cohort = Annotated[str | None, typer.Option("--cohort", help="Only this cohort.")]
SlideId = Annotated[str | None, typer.Option("--slide", metavar="SLIDE_ID", help="Only this slide.")]


def _say(files: list[Path], out: Path) -> None:
    print(f"Wrote {files[0]}." if len(files) == 1 else f"Wrote {len(files):,} files in {out}.")


@app.command()
def geojson(
    context: typer.Context,
    out: Out,
    cohort: Cohort = None,
    slide: SlideId = None,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """Nuclei, cores and attention for QuPath, with their classes and measurements.

    Example: lymphlake export geojson --cohort my_cohort --out qupath
    """
    from lymphlake.export.geojson import export_geojson
    from lymphlake.export.slides import Chosen

    _say(export_geojson(open_lake(context, lake, snapshot), Chosen(cohort, slide), out), out)


@app.command()
def hdf5(
    context: typer.Context,
    out: Out,
    cohort: Cohort = None,
    slide: SlideId = None,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """Tile coordinates and embeddings, in CLAM's layout.

    Example: lymphlake export hdf5 --cohort my_cohort --out h5_files
    """
    from lymphlake.export.hdf5 import export_hdf5
    from lymphlake.export.slides import Chosen

    _say(export_hdf5(open_lake(context, lake, snapshot), Chosen(cohort, slide), out), out)


@app.command()
def tables(
    context: typer.Context,
    out: Out,
    views: Annotated[list[str] | None, typer.Argument(help="By default all that have rows, but the largest.")] = None,
    format: Annotated[
        Literal["parquet", "csv", "xlsx"] | None, typer.Option(help="By default --out's suffix, else parquet.")
    ] = None,
    cohort: Cohort = None,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """Views as Parquet, CSV or Excel.

    Example: lymphlake export tables patients outcomes --out study.xlsx
    """
    from lymphlake.export.tables import FORMATS, export_tables

    kind = format or (suffix if (suffix := out.suffix.lower()[1:]) in FORMATS else "parquet")
    _say(export_tables(open_lake(context, lake, snapshot), views or [], kind, out, cohort), out)


@app.command()
def model(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A .zip file, or a new folder.")],
    analysis: Annotated[str, typer.Option(metavar="NAME", help="The cohort or analysis that trained them.")],
    model: Annotated[str | None, typer.Option(metavar="M", help="Only this, and those it is compared with.")] = None,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """Frozen models with a model card, for another lake to import. They hold no patient's row, and no pickle.

    Example: lymphlake export model --analysis my_cohort --model cox_expression --out model.zip
    """
    from functools import partial

    from lymphlake.pipeline.bundles import export_bundle
    from lymphlake.report.page import model_card

    opened = open_lake(context, lake, snapshot)
    print(f"Wrote {export_bundle(opened, analysis, model, out, partial(model_card, opened))} models in {out}.")


@app.command()
def morph(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="A new folder.")],
    cohort: Annotated[str, typer.Option()],
    masks: Annotated[bool, typer.Option(help="Write a file for each nucleus, as DLBCL-Morph does.")] = True,
    snapshot: SnapshotOption = None,
    lake: LakeOption = None,
) -> None:
    """A cohort in DLBCL-Morph's layout: Patches/, Cells/ and cell_shapes.csv.

    Example: lymphlake export morph --cohort my_cohort --out my_morph
    """
    from lymphlake.export.morph import export_morph

    export_morph(open_lake(context, lake, snapshot), cohort, out, masks)
    print(f"Wrote {out}.")


@app.command()
def dictionary(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE.md", dir_okay=False)],
    lake: LakeOption = None,
) -> None:
    """Every view and column, with its type and meaning, as Markdown.

    Example: lymphlake export dictionary --out dictionary.md
    """
    from lymphlake.export.dictionary import data_dictionary

    out.write_text(data_dictionary(open_lake(context, lake)), encoding="utf-8")
    _say([out], out)
