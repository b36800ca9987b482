"""`lymphlake dearray`."""

from pathlib import Path
from typing import Annotated

import typer

from lymphlake.cli.options import MppOption
from lymphlake.errors import Refusal

THUMBNAIL_MPP = 8
"""Taken where a file states none. It sets only how finely the image is read: nothing here needs a true scale."""


def dearray(
    image: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A scan or a thumbnail of an array.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", dir_okay=False)],
    mpp: MppOption = None,
) -> None:
    """Find a tissue microarray's cores, with no lake. Rows and columns count from 0 at the scan's top left.

    Example: lymphlake dearray TA255.svs --out cores.csv
    """
    from lymphlake.imaging.cores import find_cores
    from lymphlake.imaging.slide import Slide
    from lymphlake.imaging.tissue import find_tissue
    from lymphlake.lake.files import replacing

    try:
        with Slide(image, mpp, THUMBNAIL_MPP) as slide:
            cores = find_cores(find_tissue(slide)[0])
    except Refusal as refusal:
        raise Refusal(f"{image}: {refusal}") from refusal
    with replacing(out) as scratch:
        cores.round({"x_px": 1, "y_px": 1, "radius_px": 1, "cover": 2}).to_csv(scratch, index=False)
    if cores.empty:
        raise Refusal(f"{image}: no core was found.")
    doubt = f"; {count} lie off the grid, and their places are guesses" if (count := (~cores.on_grid).sum()) else ""
    print(f"{len(cores)} cores, in {cores.row.nunique()} rows and {cores.col.nunique()} columns{doubt}.")
