"""Slides, and what is measured on them. Pixel coordinates are level-0, from the top left corner."""

import pyarrow as pa

from lymphlake.lake.schema import BOOL, COHORT, DOUBLE, FLOAT, INT, LONG, PATIENT, TEXT, Column, Table

CELL_METHOD = 4
"""Raised when the same weights give other cells or measurements. Slides are then measured again, and a model that was
frozen under another method is refused."""

SLIDE = Column("slide_id", TEXT, "The slide's path within the cohort's folder.")
REGION = Column("region_id", TEXT, "The region within the slide; with no annotations, a core or `tissue`.")
TILE = Column("tile_id", INT, "The tile within the slide.")
CELL_TYPE = Column(
    "cell_type",
    TEXT,
    "The network's type; connective or dead only if that is likelier than not. It is unproven on lymphoma.",
)
WEIGHTS = Column("weights", TEXT, "The weights that measured this: their name, and the start of their SHA-256.")
BOX = (
    Column("x_px", INT, "Left edge.", "px"),
    Column("y_px", INT, "Top edge.", "px"),
    Column("width_px", INT, "Width.", "px"),
    Column("height_px", INT, "Height.", "px"),
)
CELL = (
    COHORT,
    SLIDE,
    REGION,
    TILE,
    Column("nucleus_id", LONG, "The nucleus within the slide, from 1."),
    Column("x_px", DOUBLE, "The centroid.", "px"),
    Column("y_px", DOUBLE, "The centroid.", "px"),
)
TRUNCATED = Column("truncated", BOOL, "Cut by the image's edge: counted, but left out of morphometry.")
OUTLINE = Column("outline", pa.list_(pa.list_(FLOAT)), "A simple polygon as [x, y] pairs, not closed.", "px")
IS_LARGE = Column("is_large", BOOL, "At least twice a small lymphocyte's area.")
WKT = Column("geometry", TEXT, "The region as well-known text.")

GEOMETRY = (
    Column("rotate_angle_deg", FLOAT, "Direction of the smallest rectangle's width, in [-90, 0), y down.", "deg"),
    Column("short_axis_um", FLOAT, "Full minor axis of the least-squares ellipse.", "µm"),
    Column("long_axis_um", FLOAT, "Full major axis of that ellipse.", "µm"),
    Column("ellipse_perimeter_um", FLOAT, "Perimeter of that ellipse.", "µm"),
    Column("ellipse_area_um2", FLOAT, "Area of that ellipse.", "µm²"),
    Column("hull_area_um2", FLOAT, "Area of the convex hull of the pixels' centres.", "µm²"),
    Column("min_feret_um", FLOAT, "Smallest caliper width, across pixel corners.", "µm"),
    Column("max_feret_um", FLOAT, "Largest caliper width, across pixel corners.", "µm"),
    Column("min_feret_angle_deg", FLOAT, "Direction of the smallest width, in [-90, 90), y down.", "deg"),
    Column("max_feret_angle_deg", FLOAT, "Direction of the largest width, in [-90, 90), y down.", "deg"),
    Column("esf", FLOAT, "Short axis over long axis."),
    Column("csf", FLOAT, "4 pi area over perimeter squared, of the ellipse."),
    Column("sf1", FLOAT, "Short axis over the largest caliper width."),
    Column("sf2", FLOAT, "Smallest over largest caliper width."),
    Column("elongation", FLOAT, "Largest over smallest caliper width."),
    Column("convexity", FLOAT, "Square root of ellipse area over hull area."),
    Column("rect_center_x_um", FLOAT, "The smallest rectangle's centre, within the bounding box.", "µm"),
    Column("rect_center_y_um", FLOAT, "The smallest rectangle's centre, within the bounding box.", "µm"),
    Column("rect_width_um", FLOAT, "The smallest rectangle's side along rotate_angle_deg.", "µm"),
    Column("rect_height_um", FLOAT, "The smallest rectangle's other side.", "µm"),
    Column("ellipse_center_x_um", FLOAT, "The ellipse's centre, within the bounding box.", "µm"),
    Column("ellipse_center_y_um", FLOAT, "The ellipse's centre, within the bounding box.", "µm"),
)
SHAPE = (
    Column("area_um2", FLOAT, "Area, with holes filled.", "µm²"),
    Column("perimeter_um", FLOAT, "Length of the outline through pixel centres, plus half a pixel all round.", "µm"),
    Column("convex_area_um2", FLOAT, "Area of the outline's convex hull.", "µm²"),
    Column("equivalent_diameter_um", FLOAT, "Diameter of a circle of the same area.", "µm"),
    Column("major_axis_um", FLOAT, "Major axis of the ellipse with the same second moments.", "µm"),
    Column("minor_axis_um", FLOAT, "Minor axis of that ellipse.", "µm"),
    Column("eccentricity", FLOAT, "Of that ellipse: 0 for a circle."),
    Column("solidity", FLOAT, "The outline's area over its convex hull's."),
    Column("extent", FLOAT, "Area over the bounding box's."),
    Column("circularity", FLOAT, "4 pi area over perimeter squared."),
    Column("aspect_ratio", FLOAT, "Major over minor axis."),
    Column("perimeter_ratio", FLOAT, "The hull's perimeter over the outline's."),
    Column("box_area_um2", FLOAT, "Area of the upright bounding box.", "µm²"),
)
CHROMATIN = (
    Column("chromatin_density", FLOAT, "Mean haematoxylin density, after the slide's stain is normalised.", "OD"),
    Column("chromatin_variation", FLOAT, "Its standard deviation within the nucleus.", "OD"),
    Column("chromatin_roughness", FLOAT, "Its mean absolute change over 0.5 µm.", "OD"),
)
NEIGHBOURS = (
    Column("neighbours", FLOAT, "Other nuclei within 20 µm. NULL where that reaches past what was read."),
    Column("lymphocyte_neighbours", FLOAT, "Small inflammatory nuclei within 20 µm."),
)

FEATURE_SETS = {
    "geometry": GEOMETRY,
    "shape": (*SHAPE, *(column for column in GEOMETRY if column.name.endswith("feret_um"))),
    "chromatin": CHROMATIN,
    "neighbourhood": NEIGHBOURS,
}
"""The per-nucleus columns that are summarised for each patient."""

TABLES = (
    Table(
        "slides",
        "The slide files, and what their headers say.",
        ("cohort", "slide_id"),
        (
            COHORT,
            SLIDE,
            PATIENT,
            Column("tma_id", TEXT, "The tissue microarray, if the slide is one."),
            Column("stain", TEXT, "HE, or the marker."),
            Column("sha256", TEXT, "The hash of the slide's content."),
            Column("mpp", DOUBLE, "Level-0 resolution.", "µm/px"),
            *BOX[2:],
            Column("vendor", TEXT, "OpenSlide's name for the format."),
            Column("error", TEXT, "What could not be read, and the mend."),
        ),
    ),
    Table(
        "slide_failures",
        "Slides on which an imaging stage failed.",
        ("cohort", "slide_id", "stage"),
        (
            COHORT,
            SLIDE,
            Column("stage", TEXT, "The asset."),
            Column("error", TEXT, "The cause, and the mend."),
            Column("is_partial", BOOL, "Only a damaged part was lost, and the rest of the slide was used."),
        ),
    ),
    Table(
        "regions",
        "Annotated regions, with exclusions cut out and overlaps given to one region only.",
        ("cohort", "slide_id", "region_id"),
        (
            COHORT,
            SLIDE,
            REGION,
            PATIENT,
            Column("label", TEXT, "The annotation's class or name."),
            *BOX,
            WKT,
        ),
    ),
    Table(
        "tissue",
        "Each slide's tissue mask.",
        ("cohort", "slide_id"),
        (
            COHORT,
            SLIDE,
            Column("tissue_mm2", DOUBLE, "Area of tissue.", "mm²"),
            Column("mask_png", pa.binary(), "The mask, stretched over the whole slide."),
        ),
    ),
    Table(
        "tiles",
        "The tiles that hold tissue, and their quality.",
        ("cohort", "slide_id", "tile_id"),
        (
            COHORT,
            SLIDE,
            REGION,
            TILE,
            *BOX,
            Column("tissue_mm2", DOUBLE, "Area of tissue within the tile and its region.", "mm²"),
            Column("focus", DOUBLE, "Fine detail as a share of coarse detail. It falls as the image blurs."),
            Column("quality", TEXT, "ok; or why the tile is left out: blurred, folded, pen, unreadable or blank."),
            Column("for_nuclei", BOOL, "Whether its nuclei are measured."),
            Column("for_embedding", BOOL, "Whether it passes the relapse paper's tissue filter."),
        ),
    ),
    Table(
        "stains",
        "How strongly each slide is stained: the 99th percentile of optical density in its tissue.",
        ("cohort", "slide_id"),
        (COHORT, SLIDE, *(Column(f"{c}_od", DOUBLE, f"In the {c} channel.", "OD") for c in ("red", "green", "blue"))),
    ),
    Table(
        "nuclei",
        "Every nucleus, once.",
        ("cohort", "slide_id", "nucleus_id"),
        (
            *CELL,
            CELL_TYPE,
            Column("type_probability", FLOAT, "The network's probability of that type."),
            Column("confidence", FLOAT, "The network's mean probability that these pixels are nucleus."),
            TRUNCATED,
            *SHAPE,
            *GEOMETRY,
            *CHROMATIN,
            *NEIGHBOURS,
            OUTLINE,
            WEIGHTS,
        ),
    ),
    Table(
        "nucleus_moments",
        "Sums from which any group of regions, types and sizes gets its exact mean and SD.",
        ("cohort", "slide_id", "region_id", "cell_type", "is_large", "feature_set", "feature"),
        (
            COHORT,
            SLIDE,
            REGION,
            CELL_TYPE,
            IS_LARGE,
            Column("feature_set", TEXT, "The feature set."),
            Column("feature", TEXT, "The column of `nuclei`."),
            Column("unit", TEXT, "Its unit."),
            Column("n_nuclei", LONG, "Nuclei, whole or not."),
            Column("n_measured", LONG, "Whole nuclei that have a value."),
            Column("total", DOUBLE, "The sum of those values."),
            Column("total_squares", DOUBLE, "The sum of their squares."),
            WEIGHTS,
        ),
    ),
    Table(
        "tile_embeddings",
        "Each tile's features, by default from ResNet18's first three stages.",
        ("cohort", "slide_id", "tile_id"),
        (
            COHORT,
            SLIDE,
            REGION,
            TILE,
            Column("embedding", pa.list_(FLOAT), "256 numbers, with the default encoder."),
            WEIGHTS,
        ),
    ),
)
