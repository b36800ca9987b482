"""`lymphlake segment`: one image to Parquet with no lake, by the same steps as in one."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import tifffile
from dask.system import CPU_COUNT

from lymphlake.errors import Refusal
from lymphlake.imaging.outlines import Outlines, paint
from lymphlake.imaging.slide import Slide
from lymphlake.imaging.survey import regions_within, survey
from lymphlake.imaging.tissue import find_tissue
from lymphlake.lake.files import replacing
from lymphlake.lake.parquet import write_parquet
from lymphlake.models.nuclei.weights import Weights
from lymphlake.pipeline.segmenting import SlideSegmenter, batches, count_once, load_segmenter
from lymphlake.progress import progress

LABEL_TILE = 1024
REACH_UM = 40
"""No nucleus reaches farther from its centre."""


@dataclass
class Segmented:
    n_nuclei: int
    left_out: dict[str, int]
    """How many tiles, for each reason."""
    damage: list[str]


def _label_tiles(nuclei: Path, slide: Slide) -> Iterator[np.ndarray]:
    reach = REACH_UM / slide.mpp
    for y in range(0, slide.box.height, LABEL_TILE):
        strip = [("y_px", ">", y - reach), ("y_px", "<", y + LABEL_TILE + reach)]
        with nuclei.open("rb") as stream:
            rows = pq.read_table(stream, columns=["nucleus_id", "x_px", "outline"], filters=strip)
        shapes, ids = Outlines.from_arrow(rows["outline"]).polygons(), rows["nucleus_id"].to_numpy()
        for x in range(0, slide.box.width, LABEL_TILE):
            near = np.abs(rows["x_px"].to_numpy() - x - LABEL_TILE / 2) < LABEL_TILE / 2 + reach
            paint(canvas := np.zeros((LABEL_TILE, LABEL_TILE), np.uint32), shapes[near], ids[near], (x, y))
            yield canvas


def _segment(
    path: Path, out: Path, mpp: float | None, weights: Weights, labels: bool, compartment: str | None, pool: Executor
) -> Segmented:
    with Slide(path, mpp) as slide:
        tissue, first_damage = find_tissue(slide)
        tiles, strength = survey(slide, tissue, regions_within(slide, {}), is_ihc=bool(compartment))
        runs, damage = batches(tiles), [str(first_damage)] if first_damage else []

        def claim(run: pd.DataFrame) -> tuple[pa.Table, list[str]]:
            with Slide(path, slide.mpp) as own:
                return SlideSegmenter(
                    own, tissue, regions_within(own, {}), strength, weights, False, compartment
                ).batch(run)

        def claims() -> Iterator[pa.Table]:
            ahead = 2 * CPU_COUNT  # bounded, so that finished batches never pile up in memory
            futures = [pool.submit(claim, run) for run in runs[:ahead]]
            with progress(path.name, len(runs)) as advance:
                for number in range(len(runs)):
                    futures += [pool.submit(claim, run) for run in runs[number + ahead :][:1]]
                    table, damaged = futures.pop(0).result()
                    damage.extend(damaged)
                    advance(1)
                    yield table

        nuclei = out / f"{path.stem}.parquet"
        with replacing(nuclei) as scratch:
            count = write_parquet(
                scratch,
                "ihc_cells" if compartment else "nuclei",
                count_once(claims(), runs),
                slide_id=path.name,
                weights=weights.id,
            )
        if labels:
            shape = (slide.box.height, slide.box.width)
            with replacing(out / f"{path.stem}.labels.tif") as scratch:
                options: dict = {"tile": (LABEL_TILE,) * 2, "compression": "zlib", "bigtiff": count > 1e6}
                tifffile.imwrite(scratch, _label_tiles(nuclei, slide), shape=shape, dtype=np.uint32, **options)
    return Segmented(count, tiles.quality[tiles.quality != "ok"].value_counts().to_dict(), damage)


def segment_files(
    paths: Sequence[Path], out: Path, mpp: float | None, weights: Weights, labels: bool, compartment: str | None = None
) -> Iterator[tuple[Path, Segmented | Refusal]]:
    """Writes each image's `<stem>.parquet`, and with `labels` its `<stem>.labels.tif`. One that fails stops no other.

    Each core takes whole tiles through every step, so reading, the network and post-processing overlap. All three
    release the GIL, and threads start seconds sooner than worker processes.
    """
    load_segmenter(weights)
    torch = sys.modules.get("torch")  # only some weights need it

    def attempt(path: Path) -> Segmented | Refusal:
        try:
            return _segment(path, out, mpp, weights, labels, compartment, tile_pool)
        except Refusal as refusal:
            return refusal

    with (
        ThreadPoolExecutor(CPU_COUNT, initializer=partial(torch.set_num_threads, 1) if torch else None) as tile_pool,
        ThreadPoolExecutor(CPU_COUNT) as image_pool,
    ):
        yield from zip(paths, image_pool.map(attempt, paths), strict=True)
