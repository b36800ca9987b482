"""Tissue microarrays, and immunohistochemistry."""

import pyarrow as pa

from lymphlake.lake.schema import BOOL, COHORT, DOUBLE, FLOAT, INT, LONG, PATIENT, TEXT, Column, Table
from lymphlake.lake.tables.images import BOX, CELL, IS_LARGE, OUTLINE, REGION, SHAPE, SLIDE, TRUNCATED, WEIGHTS, WKT

ARRAY = Column("tma_id", TEXT, "The tissue microarray.")
CORE = Column("core_id", TEXT, "The core within the scan: r2c5 lies in its third row and sixth column.")
PLACE = (Column("row", INT, "The core's row in the map."), Column("col", INT, "The core's column in the map."))
COMPARTMENT = Column("compartment", TEXT, "Where the marker is measured: nucleus, or the ring round it.")

TABLES = (
    Table(
        "tma_cores",
        "The map of each tissue microarray.",
        ("cohort", "tma_id", "row", "col"),
        (COHORT, ARRAY, *PLACE, PATIENT, Column("kind", TEXT, "patient, control, blank or forgotten.")),
        widened=True,
    ),
    Table(
        "scan_cores",
        "The cores found on each scan, and their place in the map.",
        ("cohort", "slide_id", "core_id"),
        (
            COHORT,
            SLIDE,
            ARRAY,
            CORE,
            Column("x_px", DOUBLE, "The centre.", "px"),
            Column("y_px", DOUBLE, "The centre.", "px"),
            Column("radius_px", DOUBLE, "The radius.", "px"),
            Column("cover", DOUBLE, "The share of the core that is tissue; NULL if only an annotation shows it."),
            *PLACE,
            Column("placement", TEXT, "grid, moved (by hand), excluded (by hand), off grid or unsettled."),
        ),
    ),
    Table(
        "core_regions",
        "The regions to measure on each scan of an array.",
        ("cohort", "slide_id", "region_id"),
        (COHORT, SLIDE, REGION, Column("drawn_id", TEXT, "The annotated region that it comes from."), CORE, *BOX, WKT),
    ),
    Table(
        "tma_orientations",
        "The ways in which each scan could lie on its map.",
        ("cohort", "slide_id", "rank"),
        (
            COHORT,
            SLIDE,
            ARRAY,
            Column("rank", INT, "From 1, the best."),
            Column("orientation", TEXT, "How the scan lies against the map. Turns are clockwise."),
            Column("is_chosen", BOOL, "Whether the evidence, or cohort.yaml, singles it out."),
            Column("n_conflicts", INT, "Cores that would lie where the map has none."),
            Column("n_agreeing", INT, "Cores whose annotated patient would be the map's, where that was needed."),
            Column("core_ids", pa.list_(TEXT), "The cores that are on the grid."),
            Column("places", pa.list_(pa.list_(INT)), "The row and column that each would have."),
        ),
    ),
    Table(
        "ihc_markers",
        "How each marker is scored.",
        ("cohort", "stain"),
        (
            COHORT,
            Column("stain", TEXT, "HE, or the marker."),
            COMPARTMENT,
            *(
                Column(f"{grade}_od", DOUBLE, f"DAB from which a cell is {n}+.", "OD")
                for n, grade in enumerate(("weak", "moderate", "strong"), start=1)
            ),
            Column("min_cells", INT, "With fewer cells than this, a score is NULL."),
        ),
    ),
    Table(
        "counterstains",
        "Each IHC slide's glass, and how strong its counterstain is.",
        ("cohort", "slide_id"),
        (
            COHORT,
            SLIDE,
            *(Column(f"glass_{c}", DOUBLE, f"The glass's {c}, from 0 to 255.") for c in ("red", "green", "blue")),
            Column("haematoxylin_od", DOUBLE, "The 98th percentile of haematoxylin, where there is no DAB.", "OD"),
        ),
    ),
    Table(
        "ihc_cells",
        "Every cell of every IHC slide, once.",
        ("cohort", "slide_id", "nucleus_id"),
        (
            *CELL,
            TRUNCATED,
            SHAPE[0],
            Column("nucleus_od", FLOAT, "Mean DAB in the nucleus, less its rim; base 10.", "OD"),
            Column("ring_od", FLOAT, "DAB that half of the 2 µm ring round the nucleus reaches; base 10.", "OD"),
            OUTLINE,
            WEIGHTS,
        ),
    ),
    Table(
        "ihc_counts",
        "Cells by their DAB, in steps of 0.01, from which any threshold gets its exact score.",
        ("cohort", "slide_id", "region_id", "is_large", "compartment", "od_hundredths"),
        (
            COHORT,
            SLIDE,
            REGION,
            IS_LARGE,
            COMPARTMENT,
            Column("od_hundredths", INT, "DAB in hundredths, rounded down."),
            Column("n_cells", LONG, "Cells."),
            WEIGHTS,
        ),
    ),
)
