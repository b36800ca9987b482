"""`lake.yaml`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt

from lymphlake.ingest.config import Texts
from lymphlake.ingest.slides import stain_name
from lymphlake.lake.store import Lake
from lymphlake.models.relapse.encoder_source import EncoderSettings
from lymphlake.models.settings import ModelSettings
from lymphlake.settings import Settings

Percent = Annotated[float, Field(gt=0, le=100)]
USUAL_MARKERS = dict.fromkeys(("BCL6", "MUM1", "MYC", "KI67"), "nucleus") | dict.fromkeys(
    ("CD10", "BCL2", "CD20"), "ring"
)


class NucleiSettings(Settings):
    weights: str | None = None
    cell_types: Texts = []
    population: Literal["non_stromal", "neoplastic", "large", "all"] = "non_stromal"
    small_lymphocyte_um2: PositiveFloat = 18.0
    paper: bool = False
    """DLBCL-Morph's way: its 224 px patches, their filter, and neoplastic nuclei only."""


def _hundredths(thresholds: tuple[float, ...]) -> tuple[float, ...]:
    if list(thresholds) != sorted(round(value, 2) for value in thresholds):
        raise ValueError("must rise, and have at most two decimals")
    return thresholds


Thresholds = Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], AfterValidator(_hundredths)]


class Marker(Settings):
    compartment: Literal["nucleus", "ring"]
    thresholds_od: Thresholds | None = None


def _with_usual_markers(own: dict) -> dict:
    """A marker is given as its compartment alone, or in full."""
    markers = {name: {"compartment": compartment} for name, compartment in USUAL_MARKERS.items()}
    for name, given in own.items() if isinstance(own, dict) else ():
        given = given if isinstance(given, dict) else {"compartment": given}
        markers[stain_name(name)] = markers.get(stain_name(name), {}) | given
    return markers if isinstance(own, dict) else own


class IhcSettings(Settings):
    markers: Annotated[dict[str, Marker], BeforeValidator(_with_usual_markers)] = Field(
        default={}, validate_default=True
    )
    thresholds_od: Thresholds = (0.2, 0.4, 0.6)
    """DAB from which a cell is 1+, 2+ and 3+."""
    min_cells: PositiveInt = 50

    def rows(self) -> list[dict]:
        grades = ("weak_od", "moderate_od", "strong_od")
        return [
            {"stain": stain, "compartment": marker.compartment, "min_cells": self.min_cells}
            | dict(zip(grades, marker.thresholds_od or self.thresholds_od, strict=True))
            for stain, marker in self.markers.items()
        ]


class ClinicalSettings(Settings):
    myc_cutoff_percent: Percent = 40
    bcl2_cutoff_percent: Percent = 50


class SlurmSettings(Settings):
    jobs: PositiveInt = 4
    cores: PositiveInt = 8
    memory: str = "24GB"
    """For each job."""
    gpu: bool = False
    """Each job asks for one GPU, and is then one worker with its cores as threads."""
    walltime: str = "24:00:00"
    queue: str | None = None
    account: str | None = None
    interface: str | None = None
    directives: Texts = []
    """More options for sbatch."""


class WorkerSettings(Settings):
    count: PositiveInt | None = None
    """By default, one for each core that has 2 GB of memory."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers see the lake and the slides at the same paths."""
    slurm: SlurmSettings | None = None
    task_minutes: PositiveFloat = 30
    """A part of a slide that takes longer is taken to hang."""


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
    ihc: IhcSettings = IhcSettings()
    clinical: ClinicalSettings = ClinicalSettings()
    models: ModelSettings = ModelSettings()
    analyses: dict[str, AnalysisSettings] = {}
    workers: WorkerSettings = WorkerSettings()

    @classmethod
    def of(cls, lake: Lake) -> LakeSettings:
        return cls.load(lake.root / "lake.yaml")

    def located(self, lake: Lake) -> LakeSettings:
        """With the paths of weights made whole. In lake.yaml they are relative to the lake."""

        def whole(section: Settings, *names: str) -> Settings:
            paths = {name: lake.root / path for name in names if (path := getattr(section, name))}
            return section.model_copy(update={name: str(path) for name, path in paths.items() if path.exists()})

        sections = {"nuclei": whole(self.nuclei, "weights"), "embeddings": whole(self.embeddings, "weights", "encoder")}
        return self.model_copy(update=sections)
