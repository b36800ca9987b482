"""What a worker does for one slide. Each task reads what it needs, writes Parquet, and returns only file names."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from lymphlake.imaging.patches import open_slide
from lymphlake.imaging.slide import Box, Slide
from lymphlake.imaging.survey import BOX_COLUMNS, Regions, regions_within, survey
from lymphlake.imaging.tissue import Tissue, find_tissue
from lymphlake.lake.parquet import Rows, store_table
from lymphlake.lake.store import DUCKDB_CONFIG
from lymphlake.lake.tables.images import FEATURE_SETS
from lymphlake.models.nuclei.weights import Weights
from lymphlake.models.relapse.encoder_source import EncoderSource
from lymphlake.pipeline.parts import read_parts
from lymphlake.pipeline.segmenting import SlideSegmenter, batches, count_once
from lymphlake.pipeline.work import Files

if TYPE_CHECKING:
    from lymphlake.models.relapse.encoder import Encoder

CHANNELS = ["red_od", "green_od", "blue_od"]
EMBEDDING_MPP, EMBEDDING_PX = 0.5, 512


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

    def _open(self) -> Slide:
        return open_slide((self.root / "inbox" / self.cohort / self.slide_id), self.mpp)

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

    def tissue(self) -> Files:
        with self._open() as slide:
            tissue, damage = find_tissue(slide)
        rows = pd.DataFrame({"tissue_mm2": [tissue.area_mm2(self.mpp)], "mask_png": [tissue.to_png()]})
        return self.store("tissue", rows) | self.failure("tissue", damage, is_partial=bool(tissue.mask.any()))

    def tiles(self, paper: bool) -> Files:
        with self._open() as slide:
            tiles, strength = survey(slide, self._tissue(slide), regions_within(slide, self.annotated), paper)
        lost = tiles.quality == "unreadable"
        damage = (
            lost.any() and f"is damaged: {lost.sum()} of its {len(tiles)} tiles cannot be read. Copy or scan it again."
        )
        files = self.store("tiles", tiles) | self.failure("tiles", damage, is_partial=not lost.all())
        return files | (self.store("stains", pd.DataFrame([strength], columns=CHANNELS)) if len(tiles) else {})

    def claim_nuclei(self, tiles: pd.DataFrame, weights: Weights, paper: bool) -> pa.Table:
        with self._open() as slide:
            strength, regions = self.read("stains")[CHANNELS].to_numpy()[0], regions_within(slide, self.annotated)
            table, damage = SlideSegmenter(slide, self._tissue(slide), regions, strength, weights, paper).batch(tiles)
        return table.replace_schema_metadata({"damage": json.dumps(damage)})

    def gather_nuclei(self, weights: Weights, parts: list[Path]) -> Files:
        damage: list[str] = []

        def noted(table: pa.Table) -> pa.Table:
            damage.extend(json.loads(table.schema.metadata[b"damage"]))
            return table

        with read_parts(parts) as tables:
            files = self.store(
                "nuclei", count_once(map(noted, tables), batches(self.read("tiles"))), weights=weights.id
            )
        return files | self.failure("nuclei", damage and damage[0], is_partial=bool(files))

    def moments(self, large_um2: float) -> Files:
        features = [(name, column) for name, columns in FEATURE_SETS.items() for column in columns]
        sums = ", ".join(
            f"""struct_pack(
                feature_set := '{name}', feature := '{c.name}', unit := nullif('{c.unit or ""}', ''),
                n_measured := count({c.name}) filter (not truncated),
                total := fsum({c.name}::double) filter (not truncated),
                total_squares := fsum({c.name}::double * {c.name}) filter (not truncated)
            )"""
            for name, c in features
        )
        query = f"""
            select * exclude (sums), unnest(sums, recursive := true)
            from (
                select region_id, cell_type, area_um2 >= ? as is_large, weights, count(*) as n_nuclei, [{sums}] as sums
                from nuclei
                group by region_id, cell_type, is_large, weights
            )
            order by all"""
        with (
            pq.ParquetFile(self.root / self.inputs["nuclei"]) as file,
            duckdb.connect(config=DUCKDB_CONFIG | {"threads": 1}) as connection,
        ):
            names = [name for name in file.schema_arrow.names if name != "outline"]
            schema = pa.schema([file.schema_arrow.field(name) for name in names])
            connection.register("nuclei", pa.RecordBatchReader.from_batches(schema, file.iter_batches(columns=names)))
            return self.store("nucleus_moments", connection.execute(query, [large_um2]).df())

    def embed_tiles(self, tiles: pd.DataFrame, source: EncoderSource) -> pa.Table:
        with self._open() as slide:
            regions, boxes = (
                regions_within(slide, self.annotated),
                tiles[["region_id", *BOX_COLUMNS]].itertuples(index=False),
            )
            vectors = [_encoder(source)(tile_pixels(slide, Box(*box), regions[region])) for region, *box in boxes]
        return pa.table(
            {"region_id": tiles.region_id.tolist(), "tile_id": tiles.tile_id.tolist(), "embedding": vectors}
        )

    def gather_embeddings(self, source: EncoderSource, parts: list[Path]) -> Files:
        with read_parts(parts) as tables:
            return self.store("tile_embeddings", tables, weights=source.id)


def tile_pixels(slide: Slide, box: Box, region: shapely.Geometry) -> np.ndarray:
    """A tile at the encoder's size, white outside its region, where the tissue may be another patient's."""
    rgb = cv2.resize(slide.read(box, EMBEDDING_MPP), (EMBEDDING_PX, EMBEDDING_PX))
    if not region.covers(shapely.box(*box.bounds)):
        grid = (np.arange(EMBEDDING_PX // 4) + 0.5) * 4 * box.width / EMBEDDING_PX
        shapely.prepare(region)
        rgb[~shapely.contains_xy(region, box.x + grid, box.y + grid[:, None]).repeat(4, axis=0).repeat(4, axis=1)] = 255
    return rgb
