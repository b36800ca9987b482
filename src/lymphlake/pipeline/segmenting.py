"""A slide's tiles to its nuclei. The lake and `lymphlake segment` share this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from scipy.spatial import KDTree

from lymphlake.imaging import ihc
from lymphlake.imaging.chromatin import chromatin
from lymphlake.imaging.outlines import Outlines
from lymphlake.imaging.seams import SeamFilter
from lymphlake.imaging.shapes import measure
from lymphlake.imaging.slide import Box, Slide, Unreadable
from lymphlake.imaging.stain import normalise
from lymphlake.imaging.survey import BOX_COLUMNS, Regions
from lymphlake.imaging.tiles import tissue_part
from lymphlake.imaging.tissue import Tissue
from lymphlake.models.devices import visible_gpus
from lymphlake.models.nuclei.labelled import MPP
from lymphlake.models.nuclei.weights import CELL_TYPES, Weights, int8_graph, load_network

if TYPE_CHECKING:
    from lymphlake.models.nuclei.segmenter import Segmenter

HALO_UM = 12
"""Read beyond each tile, so that a nucleus whose centre is in the tile is seen whole."""
SEAM_UM = 1
"""Two tiles can place one nucleus's centre this far apart. Both claim it, and the seam filter keeps one."""
NEIGHBOURHOOD_UM = 20
LARGEST_LYMPHOCYTE_UM2 = 36
STROMAL_TYPES = ("connective", "dead")
NEAR_ENOUGH = 0.06
"""A slide this near the network's resolution is not resampled, which would blur it."""
TILES_PER_BATCH = 8

Measured = tuple[dict[str, np.ndarray], Outlines]


@lru_cache(maxsize=2)
def load_segmenter(weights: Weights) -> tuple[Segmenter, tuple[str, ...]]:
    from lymphlake.models.nuclei.int8 import Int8Network
    from lymphlake.models.nuclei.segmenter import Segmenter

    if not visible_gpus() and (graph := int8_graph(weights)):
        return Segmenter(Int8Network(graph)), CELL_TYPES
    network, names = load_network(weights)
    return Segmenter(network), names


def batches(tiles: pd.DataFrame) -> list[pd.DataFrame]:
    """The tiles to segment, in runs that are a task each. DLBCL-Morph's small patches go more to a run."""
    chosen = tiles[tiles.for_nuclei.astype(bool)]
    size = TILES_PER_BATCH * (16 if len(chosen) and chosen.width_px.max() < tiles.width_px.max() else 1)
    return [chosen.iloc[start : start + size] for start in range(0, len(chosen), size)]


def _types(probabilities: np.ndarray, names: np.ndarray) -> dict[str, np.ndarray]:
    """Stromal or not is decided first, since a tumour cell's vote is split between neoplastic and inflammatory."""
    is_stromal = np.isin(names, STROMAL_TYPES)
    on_its_side = is_stromal == (probabilities[:, is_stromal].sum(axis=1, keepdims=True) > 0.5)
    chosen = probabilities * on_its_side
    return {"cell_type": names[chosen.argmax(axis=1)], "type_probability": chosen.max(axis=1)}


def _neighbours(centres_um: np.ndarray, is_lymphocyte: np.ndarray) -> np.ndarray:
    """For each nucleus, the other nuclei and the other lymphocytes near it."""
    pairs = KDTree(centres_um).query_pairs(NEIGHBOURHOOD_UM, output_type="ndarray")
    owner, other = pairs.ravel(), pairs[:, ::-1].ravel()
    return np.array([np.bincount(owner, weights, len(centres_um)) for weights in (None, is_lymphocyte[other])], float)


@dataclass
class SlideSegmenter:
    slide: Slide
    tissue: Tissue
    regions: Regions
    strength: np.ndarray
    weights: Weights
    paper: bool = False
    """Each patch is segmented alone, and the nuclei that its edge cuts are measured as they are."""
    compartment: str | None = None
    """For an IHC slide, where its marker lies. The rows are then those of `ihc_cells`."""

    @cached_property
    def _all_regions(self) -> shapely.STRtree:
        return shapely.STRtree(list(self.regions.values()))

    def _he(self, rgb: np.ndarray, mpp: float) -> Measured | None:
        segmenter, names = load_segmenter(self.weights)
        even = normalise(rgb, self.strength)
        found = segmenter(rgb if segmenter.window else even)  # HoVer-Net's checkpoints were trained on raw colours
        if not len(found.confidence):
            return None
        columns, outlines = measure(found.labels, mpp)
        columns |= _types(found.type_probabilities, np.array(names)) | {"confidence": found.confidence}
        return columns | chromatin(even, found.labels), outlines

    def _ihc(self, rgb: np.ndarray, mpp: float, compartment: str) -> Measured | None:
        stain = ihc.Counterstain(*self.strength)
        haematoxylin, dab = ihc.unmix(rgb, stain[:3])
        level = ihc.nuclear_level(haematoxylin, dab, stain.haematoxylin_od, compartment)
        found = load_segmenter(self.weights)[0](ihc.as_he(level), ihc.LEAN, both_ways=False)
        labels = ihc.with_faint(found.labels, level)
        if not labels.any():
            return None
        shapes, outlines = measure(labels, mpp)
        columns = {name: shapes[name] for name in ("x_px", "y_px", "area_um2")}
        return columns | ihc.dab_by_cell(dab, labels, np.column_stack([shapes["x_px"], shapes["y_px"]])), outlines

    def _neighbourhoods(
        self, columns: dict[str, np.ndarray], centres: np.ndarray, window: Box
    ) -> dict[str, np.ndarray]:
        is_small, radius = columns["area_um2"] < LARGEST_LYMPHOCYTE_UM2, NEIGHBOURHOOD_UM / self.slide.mpp
        is_lymphocyte = np.isin(columns["cell_type"], ["inflammatory", "lymphocyte"]) & is_small
        reach = np.hstack([centres - radius, centres + radius])
        unseen = self.slide.at_edge(reach) | ((reach[:, :2] < window[:2]) | (reach[:, 2:] > window.bounds[2:])).any(
            axis=1
        )
        counts = np.where(unseen, np.nan, _neighbours(centres * self.slide.mpp, is_lymphocyte))
        return {"neighbours": counts[0], "lymphocyte_neighbours": counts[1]}

    def window(self, window: Box) -> Measured | None:
        """Every nucleus in `window`, in level-0 coordinates."""
        slide = self.slide
        rgb = slide.read(window, slide.mpp if abs(slide.mpp / MPP - 1) < NEAR_ENOUGH else MPP)
        scale = np.array(window[2:]) / rgb.shape[1::-1]
        mpp = slide.mpp * float(np.sqrt(scale.prod()))
        if not (found := self._ihc(rgb, mpp, self.compartment) if self.compartment else self._he(rgb, mpp)):
            return None
        columns, outlines = found
        outlines.points = outlines.points * scale + window[:2]
        centres = np.column_stack([columns["x_px"], columns["y_px"]]) * scale + window[:2]
        columns["x_px"], columns["y_px"] = centres.T
        columns["truncated"] = slide.at_edge(outlines.bounds()) & (not self.paper)
        return columns | ({} if self.compartment else self._neighbourhoods(columns, centres, window)), outlines

    def tile(self, tile_id: int, region_id: str, box: Box) -> pa.Table | None:
        """The nuclei that the tile claims. `on_seam` marks those that another tile may claim too."""
        region, halo = self.regions[region_id], round(HALO_UM / self.slide.mpp)
        part = tissue_part(box, self.tissue, region)
        found = part and self.window(
            box.within(self.slide.box) if self.paper else part.grown(halo).within(self.slide.box)
        )
        if not found:
            return None
        (columns, outlines), own = found, region.intersection(shapely.box(*box.bounds))
        x, y = columns["x_px"], columns["y_px"]
        claimed = shapely.contains_xy(own.buffer(SEAM_UM / self.slide.mpp), x, y)
        # The slack is for seams. Past the outer edge of the regions there is none.
        beyond = np.flatnonzero(claimed & ~shapely.intersects_xy(region, x, y))
        in_another = self._all_regions.query(shapely.points(x[beyond], y[beyond]), predicate="intersects")[0]
        claimed[np.delete(beyond, in_another)] = False
        arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
        arrays |= {"outline": outlines.to_arrow(), "on_seam": ~shapely.contains_xy(own.buffer(-halo / 2), x, y)}
        return pa.table(arrays | {"tile_id": np.full(len(x), tile_id), "region_id": [region_id] * len(x)}).filter(
            claimed
        )

    def batch(self, tiles: pd.DataFrame) -> tuple[pa.Table, list[str]]:
        """The nuclei that some tiles claim, and the damage met in reading them."""
        tables, damage = [], []
        for tile_id, region_id, *box in tiles[["tile_id", "region_id", *BOX_COLUMNS]].itertuples(index=False):
            try:
                tables.append(self.tile(tile_id, region_id, Box(*box)))
            except Unreadable as error:
                damage.append(str(error))
        tables = [table for table in tables if table is not None]
        return pa.concat_tables(tables) if tables else pa.table({}), damage


def count_once(claims: Iterable[pa.Table], tiles: Sequence[pd.DataFrame]) -> Iterator[pa.Table]:
    """Each batch's claims, in order, less the nuclei that were claimed before, and numbered."""
    seams, count = SeamFilter(), 0
    corners = [batch[BOX_COLUMNS].to_numpy() for batch in tiles]
    areas = np.array(
        [
            shapely.box(*(c[:, :2] - c[:, 2:] / 8).min(axis=0), *(c[:, :2] + 9 * c[:, 2:] / 8).max(axis=0))
            for c in corners
        ]
    )
    for number, table in enumerate(claims, start=1):
        if not len(table):
            continue
        seam, keep = table.filter(table["on_seam"]), ~table["on_seam"].to_numpy()
        if len(seam):
            keep[~keep] = seams.first_seen(Outlines.from_arrow(seam["outline"]).polygons(), seam["tile_id"].to_numpy())
            seams.keep_only_near(areas[number:])
        table = table.filter(keep).drop_columns("on_seam")
        yield table.append_column("nucleus_id", pa.array(np.arange(len(table)) + count + 1))
        count += len(table)
