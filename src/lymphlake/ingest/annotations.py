"""The regions to measure on each slide: DLBCL-Morph's rectangles, and outlines drawn in a viewer."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import shapely

from lymphlake.imaging.regions import WHOLE_SLIDE, as_text, disjoint
from lymphlake.imaging.slide import Box
from lymphlake.ingest.cells import squashed
from lymphlake.ingest.config import AnnotationsConfig
from lymphlake.ingest.drawings import MAX_COORDINATE, SUFFIXES, Drawing, read_drawings
from lymphlake.ingest.folder import TABLE, CohortFolder, named, walk
from lymphlake.ingest.issues import Issues, Reading, Refused, some
from lymphlake.ingest.sheet import read_sheet
from lymphlake.ingest.slides import SlideFile, slides_called, stain_name
from lymphlake.ingest.text import TableFile

EVERYWHERE = shapely.box(0, 0, MAX_COORDINATE, MAX_COORDINATE)


class Region(NamedTuple):
    shape: shapely.Geometry
    label: str = ""
    patient_id: str | None = None


def annotation_files(folder: CohortFolder) -> list[Path]:
    tables = [*named(folder.root, "annotations.*"), *folder.under("tma", "annotations.*")]
    drawn = [file for path in named(folder.root, "annotations", "slides") for file in walk(path)]
    return [path for path in tables if TABLE.search(path.name)] + [
        path for path in drawn if path.suffix.lower() in SUFFIXES
    ]


def _rectangles(file: TableFile, slides: list[SlideFile], issues: Issues) -> dict[str, list[Region]]:
    """An array whose scan is absent keeps its regions, under the name that the scan has in the download."""
    sheet = read_sheet(file, issues)
    scans = {(name, slide.stain): slide.slide_id for slide in slides for name in (slide.path.stem, slide.tma_id)}
    corners = pd.DataFrame({name: sheet.strict_numbers(sheet.need(name)) for name in ("xs", "ys", "xe", "ye")})
    names = sheet.cells[[sheet.need(name) for name in ("patient_id", "tma_id", "stain")]]
    regions = defaultdict(list)
    for (row, *bounds), (patient, array, stain) in zip(corners.itertuples(), names.to_numpy(), strict=True):
        if not all(abs(at) <= MAX_COORDINATE for at in bounds) or bounds[0] == bounds[2] or bounds[1] == bounds[3]:
            issues.add("warning", file.label, "is not a rectangle with an area, and is not read.", row)
            continue
        slide_id = scans.get((array, stain_name(stain)), f"TMA/{stain_name(stain)}/{array}.svs")
        regions[slide_id].append(Region(shapely.box(*bounds), patient_id=patient or None))
    return regions


def _slide_of(path: Path, folder: CohortFolder, slides: list[SlideFile]) -> list[SlideFile]:
    """The slide with the drawing's name, in the same subfolder; with none given, the H&E one."""
    name = Path(*Path(folder.label(path)).parts[1:]).with_suffix("")
    found = slides_called(name.as_posix(), slides) or slides_called(name.name, slides)
    return [slide for slide in found if slide.stain == "HE"] or found if len(found) > 1 else found


def _regions(drawings: list[Drawing], config: AnnotationsConfig, file: str, issues: Issues) -> list[Region]:
    """With nothing but exclusions drawn, the region is all the rest."""
    areas = [drawing for drawing in drawings if not drawing.shape.is_empty and not drawing.is_cell]
    if len(areas) < len(drawings):
        issues.add(
            "info", file, f"{len(drawings) - len(areas)} points, lines or cells are not regions, and are not read."
        )
    excluded_classes, included_classes = (
        {squashed(name) for name in names} for names in (config.exclude, config.include)
    )
    exclusions = [d.shape for d in areas if squashed(d.label) in excluded_classes]
    holes = [d for d in areas if d.is_hole]
    drawn = [d for d in areas if not d.is_hole and squashed(d.label) not in excluded_classes]
    if not drawn:
        exclusions += [hole.shape for hole in holes]
        return [Region(EVERYWHERE.difference(shapely.union_all(exclusions)), WHOLE_SLIDE)] if exclusions else []
    # A layer of nothing but holes cuts every other layer.
    layers = {drawing.label for drawing in drawn}
    exclusions += [hole.shape for hole in holes if hole.label not in layers]
    cuts = {label: shapely.union_all([hole.shape for hole in holes if hole.label == label]) for label in layers}
    shapes = disjoint([drawing.shape.difference(cuts[drawing.label]) for drawing in drawn], exclusions)
    regions = [Region(shape, d.label) for shape, d in zip(shapes, drawn, strict=True)]
    regions = [region for region in regions if not included_classes or squashed(region.label) in included_classes]
    if len(classes := {region.label for region in regions}) > 1 and not included_classes:
        message = (
            f"the classes {some(sorted(classes))} are all measured. To keep to some, add to cohort.yaml: "
            f" annotations: {{include: [...]}}"
        )
        issues.add("warning", file, message)
    return regions or [Region(shapely.Polygon())]


def read_annotations(folder: CohortFolder, slides: list[SlideFile], issues: Issues) -> tuple[pd.DataFrame, set[str]]:
    """Rows of `regions`, and the slides whose annotations were refused and which must not be measured whole instead."""
    regions: dict[str, list[Region]] = defaultdict(list)
    refused: set[str] = set()
    for path in annotation_files(folder):
        label, is_table = folder.label(path), bool(TABLE.search(path.name))
        targets = [slide for slide in slides if slide.tma_id] if is_table else _slide_of(path, folder, slides)
        found = None
        with issues.catching(label):
            if is_table:
                found = _rectangles(TableFile(path, label), slides, issues)
            elif len(targets) > 1:
                raise Refused(
                    label, f"could belong to any of {some(s.slide_id for s in targets)}. Put it in the same subfolder."
                )
            elif drawn := _regions(read_drawings(path), folder.config.annotations, label, issues):
                if not targets:
                    issues.add(
                        "warning", label, "has the name of no slide, so it is not applied. Name it after its slide."
                    )
                found = {targets[0].slide_id if targets else label: drawn}
            else:
                issues.add("warning", label, "holds no regions, so its slide is measured whole.")
                found = {}
        if found is None:
            refused |= {slide.slide_id for slide in targets}
            continue
        for slide_id, own in found.items():
            regions[slide_id] += own
        issues.readings.append(Reading(label, "", "annotations", f"{sum(map(len, found.values()))} regions"))
    rows = []
    for slide_id, own in regions.items():
        for number, (region, shape) in enumerate(
            zip(own, disjoint([region.shape for region in own]), strict=True), start=1
        ):
            box = Box(0, 0, 0, 0) if shape.is_empty else Box.around(*shape.bounds)
            rows.append((slide_id, str(number), region.patient_id, region.label or None, *box, as_text(shape)))
    columns = ["slide_id", "region_id", "patient_id", "label", "x_px", "y_px", "width_px", "height_px", "geometry"]
    return pd.DataFrame(rows, columns=columns), refused
