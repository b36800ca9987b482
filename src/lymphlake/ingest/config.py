"""`cohort.yaml`: what cannot be known for certain from a cohort's files."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat

from lymphlake.imaging.orientation import ORIENTATIONS, Place
from lymphlake.settings import Settings

Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
TimeUnit = Literal["days", "weeks", "months", "years"]
ORIENTATION_SYNONYMS = {
    **dict.fromkeys(("none", "identity", "0", "rotate_0"), "as_is"),
    **{str(turn): f"rotate_{turn}" for turn in (90, 180, 270)},
    **dict.fromkeys(("mirror", "flip_horizontal"), "flip_left_right"),
    "flip_vertical": "flip_up_down",
}


class TableConfig(Settings):
    file: Texts = []
    """Files, folders or patterns, relative to the cohort's folder. They may lie outside it."""
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None


class ClinicalConfig(TableConfig):
    where: dict[str, Texts] = {}
    columns: dict[str, str] = {}
    time_unit: TimeUnit | dict[Literal["os_time", "pfs_time"], TimeUnit] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    values: dict[str, dict[str, str]] = {}
    missing: dict[str, Texts] = {}
    units: dict[str, str] = {}
    ldh_upper_limit: PositiveFloat | None = None
    drop: Texts = []
    """Columns that are neither read nor stored."""


class AssayConfig(TableConfig):
    id_pattern: re.Pattern[str] | None = None
    """A regular expression whose first group takes the patient's id out of a sample's name."""
    genes_in: Literal["rows", "columns"] | None = None


class ExpressionConfig(AssayConfig):
    unit: Literal["fpkm", "tpm", "counts", "log2"] | None = None


class MutationsConfig(AssayConfig):
    mutated: Texts = []
    """The codes of a gene-by-patient table that mean mutated."""


class SlidesConfig(Settings):
    mpp: Annotated[float, Field(ge=0.05, le=20)] | None = None


class AnnotationsConfig(Settings):
    include: Texts = []
    """Only these classes are measured. By default, all that are not excluded."""
    exclude: Texts = ["exclude", "excluded", "exclusion", "ignore", "ignore*", "artifact", "artefact", "fold"]


def _orientations(stated: str | dict[str, str] | None) -> object:
    if isinstance(stated, dict):
        return {scan: _orientations(name) for scan, name in stated.items()}
    if stated is None:
        return None
    name = re.sub(r"[ -]", "_", stated.lower())
    if (name := ORIENTATION_SYNONYMS.get(name, name)) not in ORIENTATIONS:
        raise ValueError(f"{stated} is none of {', '.join(ORIENTATIONS)}")
    return name


class TmaConfig(Settings):
    """Scans are named by their array or by the end of their path, and cores as their picture names them."""

    orientation: Annotated[str | dict[str, str] | None, AfterValidator(_orientations)] = None
    controls: Texts = []
    anchor: dict[str, Annotated[dict[str, Place], Field(max_length=1)]] = {}
    """One core's row and column in the map, where the whole grid could be shifted."""
    move: dict[str, dict[str, Place]] = {}
    exclude: dict[str, Texts] = {}


class CohortConfig(Settings):
    synthetic: bool = False
    hgnc: str | None = None
    """An HGNC table, by which Ensembl ids and old symbols are resolved."""
    clinical: ClinicalConfig = ClinicalConfig()
    expression: ExpressionConfig = ExpressionConfig()
    mutations: MutationsConfig = MutationsConfig()
    features: TableConfig = TableConfig()
    slides: SlidesConfig = SlidesConfig()
    annotations: AnnotationsConfig = AnnotationsConfig()
    tma: TmaConfig = TmaConfig()
