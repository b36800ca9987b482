"""Making annotated regions disjoint, so that no tissue is measured twice."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

WHOLE_SLIDE = "tissue"
"""The id of the one region of a slide that has no annotations."""
NESTED = 0.9


def polygonal(geometry: Geometry) -> Geometry:
    """The valid area that a drawn outline encloses, even if it crosses itself."""
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def as_text(shape: Geometry) -> str:
    """Well-known text. Merely rounding the coordinates could make a sliver cross itself."""
    return shapely.to_wkt(shapely.set_precision(polygonal(shape), 0.001), 3)


def _nearer_to(first: Geometry, second: Geometry) -> Geometry:
    """The half-plane that is nearer to the centre of `first`, as far as either reaches."""
    a, b = (shapely.get_coordinates(shape.centroid)[0] for shape in (first, second))
    along = (a - b) / np.linalg.norm(a - b) * (first.length + second.length) if (a != b).any() else a * 0
    across = np.array([-along[1], along[0]])
    return shapely.Polygon((a + b) / 2 + np.array([across, across + along, along - across, -across]))


def disjoint(shapes: Sequence[Geometry], exclusions: Sequence[Geometry] = ()) -> list[Geometry]:
    """A region inside another keeps its area. Any other overlap is split midway, so each core stays with its own."""
    out = list(shapes)
    for i, j in shapely.STRtree(shapes).query(shapes, predicate="intersects").T if out else ():
        if i >= j or (shared := out[i].intersection(out[j])).area == 0:
            continue
        small, large = (i, j) if shapes[i].area <= shapes[j].area else (j, i)
        if shapes[i].intersection(shapes[j]).area < NESTED * shapes[small].area:
            out[small] = out[small].difference(polygonal(shared).intersection(_nearer_to(shapes[large], shapes[small])))
        out[large] = out[large].difference(out[small])
    excluded = shapely.union_all(exclusions)
    return [shape.difference(excluded) for shape in out]
