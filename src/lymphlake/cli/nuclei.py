"""`lymphlake segment`, `lymphlake train-nuclei` and `lymphlake picture`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from lymphlake.cli.options import LakeOption, MppOption, open_lake
from lymphlake.errors import Refusal
from lymphlake.models.hub import IMAGENET_WEIGHTS


def segment(
    images: Annotated[list[Path], typer.Argument(help="Slides or plain images.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets <stem>.parquet for each image.")],
    mpp: MppOption = None,
    weights: Annotated[
        str | None, typer.Option(help="A file, or a HoVer-Net name such as hovernet_fast-pannuke.")
    ] = None,
    cell_types: Annotated[str, typer.Option(help="A checkpoint's class names, in order: a,b,c.")] = "",
    labels: Annotated[
        bool, typer.Option("--labels", help="Also write <stem>.labels.tif, at the image's size.")
    ] = False,
    ihc: Annotated[
        Literal["nucleus", "ring"] | None, typer.Option(help="They are IHC, of a marker in this compartment.")
    ] = None,
) -> None:
    """Outline and measure the nuclei of images, with no lake.

    Example: lymphlake segment slide.svs --out nuclei
    """
    from lymphlake.models.nuclei.weights import find_weights
    from lymphlake.pipeline.single_slide import segment_files

    images = list(dict.fromkeys(images))
    if shared := [stem for stem, count in Counter(image.stem.casefold() for image in images).items() if count > 1]:
        raise Refusal(f"several images would be written to {shared[0]}.parquet. Segment them into different folders.")
    found, failed = find_weights(weights, [name.strip() for name in cell_types.split(",") if name.strip()]), False
    for image, result in segment_files(images, out, mpp, found, labels, ihc):
        if not isinstance(result, Refusal):
            left_out = ", ".join(f"{count} {reason}" for reason, count in result.left_out.items())
            print(f"{image}: {result.n_nuclei:,} nuclei" + f"; tiles left out: {left_out}" * bool(left_out))
        for problem in [result] if isinstance(result, Refusal) else result.damage[:1]:
            typer.echo(f"error: {image}: {problem}", err=True)
            failed = True
    if failed:
        raise typer.Exit(1)


def train_nuclei(
    data: Annotated[
        list[Path], typer.Argument(exists=True, file_okay=False, help="Folders of labelled images: see docs/nuclei.md.")
    ],
    out: Annotated[Path, typer.Option(metavar="W", dir_okay=False, help="The weights to write, as safetensors.")],
    start: Annotated[
        str | None, typer.Option("--from", metavar="W0", help="Weights to fine-tune; `default` for the shipped.")
    ] = None,
    keep: Annotated[float, typer.Option(min=0, max=1, help="The share of W0 to average into the result.")] = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="By default 2,500, or 300 with --from.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, help="Crops in each step. By default 12.")] = None,
    rate: Annotated[
        float | None, typer.Option(min=0, help="The learning rate: by default 1.5e-3, or 3e-4 with --from.")
    ] = None,
    mpp: MppOption = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A group (patient or slide) to leave out.")] = None,
    validate: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Score on this folder, and hold nothing out."),
    ] = None,
    imagenet: Annotated[
        str, typer.Option(help="ResNet18 weights to start from: a hub name or a folder.")
    ] = IMAGENET_WEIGHTS,
    seed: int = 0,
) -> None:
    """Train or fine-tune the nucleus network. Some images are held out, and scored before and after.

    Example: lymphlake train-nuclei corrected/ --from default --out lab.safetensors
    """
    from lymphlake.models.nuclei import recipe
    from lymphlake.models.nuclei.weights import find_weights
    from lymphlake.pipeline.training_sets import read_training_set
    from lymphlake.pipeline.workers import keep_freed_memory
    from lymphlake.progress import console

    keep_freed_memory()
    recipe.train_nuclei(
        {folder.resolve().name: read_training_set(folder, mpp) for folder in data},
        out,
        steps=steps or (300 if start else 2500),
        batch=batch,
        rate=rate or (3e-4 if start else 1.5e-3),
        start=find_weights(start) if start else None,
        keep=keep,
        imagenet=imagenet,
        exclude=exclude or (),
        validation=read_training_set(validate, mpp) if validate else (),
        seed=seed,
        report=lambda line: console.print(line) if line.startswith("Step") else print(line, flush=True),
    )


def picture(
    context: typer.Context,
    cohort: str,
    slide_id: str,
    out: Annotated[Path, typer.Option(metavar="FILE.jpg", dir_okay=False)],
    attention: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Draw this model's attention, such as rr_image.")
    ] = None,
    cores: Annotated[bool, typer.Option("--cores", help="Draw an array's cores, with their patients.")] = False,
    lake: LakeOption = None,
) -> None:
    """Draw a slide's tiles, outlines, nuclei by type and their sizes; or its cores; or where a model looked.

    Example: lymphlake picture synthetic_planted TMA/HE/SYN1.tif --out look.jpg
    """
    from PIL import Image

    from lymphlake.report.array_pictures import array_picture
    from lymphlake.report.pictures import attention_picture, slide_picture

    if out.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise typer.BadParameter("must end in .jpg or .png", param_hint="--out")
    draw = partial(attention_picture, model=attention) if attention else array_picture if cores else slide_picture
    Image.fromarray(draw(open_lake(context, lake), cohort, slide_id)).save(out, quality=90)
