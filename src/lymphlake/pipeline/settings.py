"""`lake.yaml`."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from lymphlake.ingest.config import Texts
from lymphlake.lake.store import Lake
from lymphlake.models.relapse.encoder_source import EncoderSettings
from lymphlake.models.settings import ModelSettings
from lymphlake.settings import Settings

Percent = Annotated[float, Field(gt=0, le=100)]


class NucleiSettings(Settings):
    weights: str | None = None
    cell_types: Texts = []
    population: Literal["non_stromal", "neoplastic", "large", "all"] = "non_stromal"
    small_lymphocyte_um2: PositiveFloat = 18.0
    paper: bool = False
    """DLBCL-Morph's way: its 224 px patches, their filter, and neoplastic nuclei only."""


class ClinicalSettings(Settings):
    myc_cutoff_percent: Percent = 40
    bcl2_cutoff_percent: Percent = 50


class WorkerSettings(Settings):
    count: PositiveInt | None = None
    """By default, one for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers see the lake and the slides at the same paths."""


class AnalysisSettings(Settings):
    train: Annotated[Texts, Field(min_length=1)]
    validate_on: Texts | None = Field(default=None, alias="validate")
    """By default, every other cohort."""
    where: str | None = None
    primary: str | None = None
    """The model whose comparison with the IPI is the analysis's primary one."""


class LakeSettings(Settings):
    nuclei: NucleiSettings = NucleiSettings()
    embeddings: EncoderSettings = EncoderSettings()
    clinical: ClinicalSettings = ClinicalSettings()
    models: ModelSettings = ModelSettings()
    analyses: dict[str, AnalysisSettings] = {}
    workers: WorkerSettings = WorkerSettings()

    @classmethod
    def of(cls, lake: Lake) -> "LakeSettings":
        return cls.load(lake.root / "lake.yaml")


def weights_source(lake: Lake, source: str) -> str:
    """A path in lake.yaml is relative to the lake."""
    return str(lake.root / source) if (lake.root / source).exists() else source
