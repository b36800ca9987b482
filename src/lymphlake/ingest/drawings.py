"""Outlines drawn in QuPath (GeoJSON), Aperio ImageScope (XML) or ASAP (XML), in level-0 pixels."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse
from shapely.geometry import shape

from lymphlake.errors import Refusal
from lymphlake.imaging.regions import polygonal

SUFFIXES = (".geojson", ".json", ".xml")
MAX_BYTES = 200_000_000
MAX_DEPTH = 32
MAX_VERTICES = 250_000
"""In one outline."""
MAX_COORDINATE = 1e7


class Drawing(NamedTuple):
    shape: shapely.Geometry
    """Empty for a point, a line or a ruler."""
    label: str
    is_hole: bool = False
    """Aperio's negative pen, which takes its area out of the other regions of its layer."""
    is_cell: bool = False
    """QuPath's detections are nuclei, not regions."""


def _checked(geometry: shapely.Geometry) -> shapely.Geometry:
    if shapely.get_num_coordinates(geometry) > MAX_VERTICES:
        raise Refusal(f"has an outline with over the limit of {MAX_VERTICES:,} vertices. Simplify it.")
    if not (np.abs(shapely.get_coordinates(geometry)) <= MAX_COORDINATE).all():
        raise Refusal("has coordinates that are not pixels of any slide. Export it again.")
    return polygonal(geometry) if shapely.get_dimensions(geometry) == 2 else shapely.Polygon()


def _qupath(path: Path) -> Iterator[Drawing]:
    stored = json.loads(path.read_bytes())
    for feature in stored if isinstance(stored, list) else stored.get("features", [stored]):
        properties = feature.get("properties") or {}
        kind = properties.get("classification") or {}
        label = kind if isinstance(kind, str) else kind.get("name") or ": ".join(kind.get("names", []))
        is_cell = properties.get("objectType", properties.get("object_type")) in ("detection", "cell")
        geometry = shape(feature.get("nucleusGeometry") or feature["geometry"])
        yield Drawing(_checked(geometry), label or str(properties.get("name") or ""), is_cell=is_cell)


def _vertices(parent: Element, tag: str) -> np.ndarray:
    # ASAP writes its numbers with the decimal mark of the machine that it runs on.
    return np.array([[float(point.attrib[axis].replace(",", ".")) for axis in "XY"] for point in parent.iter(tag)])


def _polygon(points: np.ndarray) -> shapely.Geometry:
    return _checked(shapely.Polygon(points if len(points) >= 3 else None))


def _aperio(root: Element) -> Iterator[Drawing]:
    for layer in root.iter("Annotation"):
        attribute = layer.find("Attributes/Attribute")
        name = layer.get("Name") or ("" if attribute is None else attribute.get("Value") or attribute.get("Name", ""))
        for region in layer.iter("Region"):
            points = _vertices(region, "Vertex")
            if region.get("Type") == "2" and len(points) == 2:  # an ellipse, by the corners of its box
                turn = np.linspace(0, 2 * np.pi, 128, endpoint=False)
                points = points.mean(axis=0) + np.ptp(points, axis=0) / 2 * np.column_stack(
                    [np.cos(turn), np.sin(turn)]
                )
            yield Drawing(_polygon(points), name or region.get("Text", ""), is_hole=region.get("NegativeROA") == "1")


def _asap(root: Element) -> Iterator[Drawing]:
    for annotation in root.iter("Annotation"):
        has_area = annotation.get("Type", "").lower() in ("polygon", "rectangle", "spline")
        group = annotation.get("PartOfGroup", "None")
        yield Drawing(
            _polygon(_vertices(annotation, "Coordinate")[: None if has_area else 0]), "" if group == "None" else group
        )


def _xml(path: Path) -> Iterator[Drawing]:
    depth = vertices = 0
    for event, element in iterparse(path, ("start", "end")):
        depth += 1 if event == "start" else -1
        vertices = vertices + 1 if element.tag in ("Vertex", "Coordinate") else 0
        if depth > MAX_DEPTH:
            raise Refusal(f"is nested deeper than the limit of {MAX_DEPTH} levels.")
        if vertices > 2 * MAX_VERTICES:
            raise Refusal(f"has an outline with over the limit of {MAX_VERTICES:,} vertices. Simplify it.")
    readers = {"Annotations": _aperio, "ASAP_Annotations": _asap}
    if element.tag not in readers:
        raise Refusal(f"is XML, but neither Aperio's nor ASAP's: it starts with <{element.tag[:40]}>.")
    return readers[element.tag](element)


def read_drawings(path: Path) -> list[Drawing]:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"is over the limit of {MAX_BYTES / 1e6:.0f} MB for annotations. Export the regions alone.")
    try:
        return list(_xml(path) if path.suffix.lower() == ".xml" else _qupath(path))
    except (
        *(ParseError, DefusedXmlException, shapely.errors.ShapelyError),
        *(ValueError, LookupError, TypeError, AttributeError, RecursionError),
    ) as error:
        cause = f"{type(error).__name__}: {str(error)[:100]}"
        raise Refusal(
            f"cannot be read as QuPath GeoJSON, Aperio XML or ASAP XML ({cause}). Export it again."
        ) from error
