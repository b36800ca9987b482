"""One scan of a tissue microarray: its cores, where each lies in the map, and the regions to measure."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from lymphlake.errors import Refusal
from lymphlake.imaging.cores import SOLID_COVER
from lymphlake.imaging.grid import fit_grid
from lymphlake.imaging.orientation import Candidate, Place, candidates, why_unsettled
from lymphlake.imaging.regions import disjoint

REACH = 1.35
"""In radii: a core's region is wider than the core, which may be torn or oval. Only its tissue is measured."""


@dataclass(frozen=True)
class ByHand:
    orientation: str | None
    anchor: Mapping[str, Place]
    move: Mapping[str, Place]
    exclude: Collection[str]


def _named(cores: pd.DataFrame) -> pd.DataFrame:
    """Indexed by `core_id`: r2c5 is in the scan's third row and sixth column."""
    cores = cores.assign(row=cores.row - cores.row.min(), col=cores.col - cores.col.min())
    cores = cores.sort_values(["row", "col", "on_grid"], ascending=[True, True, False], kind="stable")
    repeats = cores.groupby(["row", "col"]).cumcount()
    names = zip(cores.row, cores.col, repeats, strict=True)
    return cores.set_axis([f"r{row}c{col}" + f"-{n + 1}" * (n > 0) for row, col, n in names]).rename_axis("core_id")


def _outlines(cores: pd.DataFrame) -> list[shapely.Geometry]:
    centres = shapely.points(cores[["x_px", "y_px"]].to_numpy(float))
    return disjoint(list(shapely.buffer(centres, REACH * cores.radius_px.to_numpy(float), quad_segs=12)))


def _with_drawn(found: pd.DataFrame, shapes: np.ndarray) -> tuple[pd.DataFrame, list[str]]:
    """The cores, now with those that only a drawn region shows, and the core of each region."""
    centres = shapely.get_coordinates(shapely.centroid(shapes))
    extra = pd.DataFrame(centres, columns=["x_px", "y_px"]).assign(radius_px=np.sqrt(shapely.area(shapes) / np.pi))
    owner = np.arange(len(shapes)) + len(found)
    if len(found):
        distance, nearest = KDTree(found[["x_px", "y_px"]].to_numpy(float)).query(centres)
        owner = np.where(distance < REACH * found.radius_px.to_numpy()[nearest], nearest, owner)
    cores = pd.concat([part for part in (found, extra) if len(part)], ignore_index=True)
    cores = cores.reindex(columns=found.columns).loc[sorted({*range(len(found)), *owner})]
    if (is_new := cores.index >= len(found)).any():
        grid = fit_grid(cores[["x_px", "y_px"]].to_numpy(float), is_new | (cores.cover >= SOLID_COVER).to_numpy())
        on_grid = grid.on_grid & (is_new | (cores.on_grid == True).to_numpy())  # noqa: E712 (NaN for the new)
        cores = cores.assign(row=grid.places[:, 0], col=grid.places[:, 1], on_grid=on_grid)
    cores = _named(cores.assign(number=cores.index))
    return cores.drop(columns="number"), cores.index[pd.Index(cores.number).get_indexer(owner)].tolist()


def cores_and_regions(found: pd.DataFrame, drawn: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`found` is from `find_cores`; `drawn` has `region_id`, `patient_id` and `shape`.

    With nothing drawn each core is a region. A drawn one that names no patient and spans several cores is cut to them.
    """
    columns = ["region_id", "drawn_id", "core_id", "shape"]
    if drawn.empty:
        cores = _named(found)
        rows = [(name, None, name, shape) for name, shape in zip(cores.index, _outlines(cores), strict=True)]
        return cores, pd.DataFrame(rows, columns=columns)
    drawn = drawn[~shapely.is_empty(drawn["shape"].to_numpy())]
    outlines = np.array(_outlines(found), object)
    touched = [
        shapely.area(shapely.intersection(outlines, shape)) > 0.1 * shapely.area(outlines) for shape in drawn["shape"]
    ]
    is_wide = drawn.patient_id.isna().to_numpy() & np.array([mask.sum() > 1 for mask in touched], bool)
    narrow = drawn[~is_wide]
    cores, owners = _with_drawn(found, narrow["shape"].to_numpy()) if len(narrow) else (_named(found), [])
    rows = [
        (name, name, core, shape) for name, core, shape in zip(narrow.region_id, owners, narrow["shape"], strict=True)
    ]
    # However far from its place, a core with an annotated patient is checked against the nearest.
    cores.loc[[core for core, name in zip(owners, narrow.patient_id, strict=True) if name], "on_grid"] = True
    for name, shape in zip(drawn.region_id[is_wide], drawn["shape"][is_wide], strict=True):
        pieces = zip(cores.index, shapely.intersection(_outlines(cores), shape), strict=True)
        rows += [(f"{name}/{core}", name, core, piece) for core, piece in pieces if piece.area]
    return cores, pd.DataFrame(rows, columns=columns)


def orient(
    cores: pd.DataFrame, ids: pd.Series, layout: Mapping[Place, str | None], by_hand: ByHand
) -> tuple[list[Candidate], str | None]:
    """The ways to lay the cores that are `on_grid` on the map, the best first, and why that one is not accepted.

    Annotated `ids`, by core, are heard only if the empty positions leave it open: they are what the map must check.
    """
    if unknown := sorted({*by_hand.anchor, *by_hand.move, *by_hand.exclude} - set(cores.index)):
        raise Refusal(f"cohort.yaml names its core {unknown[0]}, and it has none such. The picture gives the names.")
    grid = cores[cores.on_grid.astype(bool)]
    if stray := sorted(by_hand.anchor.keys() - set(grid.index)):
        raise Refusal(f"cohort.yaml anchors it at {stray[0]}, which is off the grid. Choose another core.")
    anchor = next(((grid.index.get_loc(name), place) for name, place in by_hand.anchor.items()), None)
    named = ids.reindex(grid.index).astype(object)
    # A control that the map leaves out would be a conflict, and an annotated core is surely no control.
    is_sure = named.notna() if named.notna().any() else grid.cover.isna() | (grid.cover >= SOLID_COVER)
    counts = (is_sure & ~grid[["row", "col"]].assign(is_sure=is_sure).duplicated()).to_numpy()
    if grid.empty:
        return [], "none of its cores lies on a grid"
    for heard in ([None] * len(grid), named.where(named.notna(), None).tolist())[: 1 + bool(named.notna().any())]:
        ways = candidates(grid[["row", "col"]].to_numpy(int), counts, heard, layout, by_hand.orientation, anchor)
        if not (why := why_unsettled(ways, int(counts.sum()), len([*filter(None, heard)]), bool(by_hand.orientation))):
            break
    return ways, why


def placed(cores: pd.DataFrame, way: Candidate | None, by_hand: ByHand) -> pd.DataFrame:
    """The cores with `row` and `col` now the map's, and `placement`, which says how."""
    on_grid = cores.index[cores.on_grid.astype(bool)]
    places = dict(zip(on_grid, way.places.tolist(), strict=True)) if way else {}
    hows = dict.fromkeys(cores.index, "off grid") | dict.fromkeys(on_grid, "grid" if way else "unsettled")
    hows |= dict.fromkeys(by_hand.move, "moved") | dict.fromkeys(by_hand.exclude, "excluded")
    found = pd.DataFrame.from_dict(places | dict(by_hand.move), orient="index", columns=["row", "col"])
    return cores.drop(columns=["row", "col", "on_grid"]).join(found).assign(placement=pd.Series(hows))
