"""What a worker does for one slide. Each task reads what it needs, writes Parquet, and returns only file names."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lymphlake.imaging.ihc import Counterstain
from lymphlake.imaging.patches import open_slide
from lymphlake.imaging.slide import Box, Slide
from lymphlake.imaging.survey import BOX_COLUMNS, Regions, regions_within, survey
from lymphlake.imaging.tiles import region_pixels
from lymphlake.imaging.tissue import Tissue, find_tissue
from lymphlake.lake.parquet import Rows, store_table
from lymphlake.models.nuclei.weights import Weights
from lymphlake.models.relapse.encoder_source import EncoderSource
from lymphlake.pipeline.parts import read_parts
from lymphlake.pipeline.segmenting import SlideSegmenter, batches, count_once
from lymphlake.pipeline.summaries import summarise
from lymphlake.pipeline.work import Files

if TYPE_CHECKING:
    from lymphlake.models.relapse.encoder import Encoder

STRENGTHS = {"stains": ["red_od", "green_od", "blue_od"], "counterstains": list(Counterstain._fields)}
EMBEDDING_PX = 512


@lru_cache(maxsize=1)
def _encoder(source: EncoderSource) -> Encoder:
    from lymphlake.models.relapse.encoder import load_encoder

    return load_encoder(source)


@dataclass(frozen=True)
class SlideTask:
    root: Path
    cohort: str
    slide_id: str
    mpp: float
    inputs: Mapping[str, str]
    """This slide's files from earlier stages, by table."""
    annotated: Regions

    @contextmanager
    def _open(self) -> Iterator[Slide]:
        path = self.root / "inbox" / self.cohort / self.slide_id
        try:
            with open_slide(path, self.mpp) as slide:
                yield slide
        finally:
            path.stat()  # if its share has gone, the slide is not damaged, and this error has it tried again

    def read(self, table: str) -> pd.DataFrame:
        with pq.ParquetFile(self.root / self.inputs[table]) as file:
            return file.read().to_pandas()

    def store(self, table: str, rows: Rows, **constants: object) -> Files:
        return store_table(self.root, table, rows, cohort=self.cohort, slide_id=self.slide_id, **constants)

    def failure(self, stage: str, error: object, is_partial: bool = False) -> Files:
        rows = pd.DataFrame({"stage": [stage], "error": [str(error)], "is_partial": [is_partial]})
        return self.store("slide_failures", rows) if error else {}

    def _tissue(self, slide: Slide) -> Tissue:
        return Tissue.from_png(self.read("tissue").mask_png[0], slide)

    def read_tissue(self) -> Tissue:
        with self._open() as slide:
            return self._tissue(slide)

    def tissue(self) -> Files:
        with self._open() as slide:
            tissue, damage = find_tissue(slide)
        rows = pd.DataFrame({"tissue_mm2": [tissue.area_mm2(self.mpp)], "mask_png": [tissue.to_png()]})
        return self.store("tissue", rows) | self.failure("tissue", damage, is_partial=bool(tissue.mask.any()))

    def tiles(self, paper: bool = False, is_ihc: bool = False) -> Files:
        with self._open() as slide:
            tiles, strength = survey(slide, self._tissue(slide), regions_within(slide, self.annotated), paper, is_ihc)
        lost, table = tiles.quality == "unreadable", "counterstains" if is_ihc else "stains"
        damage = (
            lost.any() and f"is damaged: {lost.sum()} of its {len(tiles)} tiles cannot be read. Copy or scan it again."
        )
        files = self.store("tiles", tiles) | self.failure("tiles", damage, is_partial=not lost.all())
        return files | (self.store(table, pd.DataFrame([strength], columns=STRENGTHS[table])) if len(tiles) else {})

    def claim_cells(
        self, tiles: pd.DataFrame, weights: Weights, paper: bool = False, compartment: str | None = None
    ) -> pa.Table:
        strength = self.read(name := "counterstains" if compartment else "stains")[STRENGTHS[name]].to_numpy()[0]
        with self._open() as slide:
            regions = regions_within(slide, self.annotated)
            segmenter = SlideSegmenter(slide, self._tissue(slide), regions, strength, weights, paper, compartment)
            table, damage = segmenter.batch(tiles)
        return table.replace_schema_metadata({"damage": json.dumps(damage)})

    def gather_cells(self, table: str, weights: Weights, parts: list[Path]) -> Files:
        damage: list[str] = []

        def noted(part: pa.Table) -> pa.Table:
            damage.extend(json.loads(part.schema.metadata[b"damage"]))
            return part

        cells = count_once(map(noted, read_parts(parts)), batches(self.read("tiles")))
        files = self.store(table, cells, weights=weights.id)
        return files | self.failure(table, damage and damage[0], is_partial=bool(files))

    def summary(self, table: str, large_um2: float) -> Files:
        [cells] = self.inputs.values()
        return self.store(table, summarise(self.root / cells, table, large_um2))

    def embed_tiles(self, tiles: pd.DataFrame, source: EncoderSource) -> pa.Table:
        with self._open() as slide:
            regions, boxes = (
                regions_within(slide, self.annotated),
                tiles[["region_id", *BOX_COLUMNS]].itertuples(index=False),
            )
            vectors = [
                _encoder(source)(region_pixels(slide, Box(*box), regions[region], EMBEDDING_PX))
                for region, *box in boxes
            ]
        return pa.table(
            {"region_id": tiles.region_id.tolist(), "tile_id": tiles.tile_id.tolist(), "embedding": vectors}
        )

    def gather_embeddings(self, source: EncoderSource, parts: list[Path]) -> Files:
        return self.store("tile_embeddings", read_parts(parts), weights=source.id)
