"""Every model: its name, the blocks of data that it reads, and how to make it. A new model is one entry here."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from importlib import import_module

from lymphlake.models.settings import ModelSettings
from lymphlake.models.validation.data import Estimator

TIMED, BINARY = ("os", "pfs"), ("rr", "no_cr")
FAMILIES = ("survival", "relapse", "expression")
ESTIMATORS = {
    "Ipi": "survival.ipi",
    "PenalisedCox": "survival.penalised",
    "Stacked": "survival.stacked",
    "SurvivalGroups": "transcriptome.groups",
    "Forest": "relapse.forest",
    "Logistic": "relapse.simple",
    "LateFusion": "relapse.simple",
    "AttentionModel": "relapse.mil",
}


class Make:
    """An estimator's class and arguments. The class is imported only when called for, since some bring in torch."""

    def __init__(self, name: str, *arguments: object) -> None:
        self.name, self.arguments = name, arguments

    def __call__(self) -> Estimator:
        return getattr(import_module(f"lymphlake.models.{ESTIMATORS[self.name]}"), self.name)(
            *map(self._made, self.arguments)
        )

    @classmethod
    def _made(cls, argument: object) -> object:
        if isinstance(argument, dict):
            return {name: cls._made(value) for name, value in argument.items()}
        return (
            [cls._made(item) for item in argument]
            if isinstance(argument, list)
            else argument()
            if isinstance(argument, Make)
            else argument
        )


@dataclass(frozen=True)
class Model:
    name: str
    family: str
    endpoints: tuple[str, ...]
    blocks: tuple[str, ...]
    make: Make
    versus: tuple[str, ...] = ()
    """The models that it is compared with, patient by patient."""
    costly: bool = False
    """It is cross-validated with fewer repeats."""
    also_reads: tuple[str, ...] = ()
    """Blocks that are no predictors, but that its tables or its paper's protocol use."""


def _cox_models(name: str, family: str, settings: ModelSettings) -> Iterator[Model]:
    """A block alone, with the clinical data, and with the IPI."""
    validation = settings.validation
    for blocks in ((name,), ("clinical", name), ("ipi", name)):
        make = Make("PenalisedCox", blocks, validation.horizons_years, settings.cox.l1_ratio, validation.seed)
        yield Model(
            f"cox_{'_'.join(blocks)}", family, TIMED, blocks, make, ("ipi", "cox_clinical"), name == "expression"
        )


def _expression_models(sets: Collection[str], settings: ModelSettings) -> Iterator[Model]:
    horizons, seed = settings.validation.horizons_years, settings.validation.seed

    def cox(*blocks: str) -> Make:
        return Make("PenalisedCox", blocks, horizons, settings.cox.l1_ratio, seed)

    def model(name: str, blocks: tuple[str, ...], make: Make, *versus: str) -> Model:
        return Model(name, "expression", ("os",), blocks, make, ("ipi", *versus), costly=True)

    groups = Make("SurvivalGroups", settings.expression, horizons, seed)
    alone = model("survival_groups", ("log_expression",), groups, "cox_clinical", "cox_expression")
    yield replace(alone, also_reads=("mutations",))
    yield from _cox_models("expression", "expression", settings)
    yield model(
        "cox_mutations_expression", ("mutations", "expression"), cox("mutations", "expression"), "cox_expression"
    )
    for block in ("ipi", "mutations"):
        joined = Make("Stacked", {"survival_groups": groups}, (block,), horizons, seed)
        yield model(
            f"cox_{block}_survival_groups",
            (block, "log_expression"),
            joined,
            "survival_groups",
            f"cox_{block}_expression",
        )
    blocks = ("clinical", *(name for name in ("geometry", "cell_densities") if name in sets), "expression")
    stacked = Make("Stacked", {name: cox(name) for name in blocks}, (), horizons, seed)
    yield model(
        "cox_stacked",
        blocks if len(blocks) > 2 else ("clinical", "geometry", "expression"),
        stacked,
        "cox_clinical",
        "cox_expression",
    )


def _relapse_models(settings: ModelSettings) -> Iterator[Model]:
    relapse, seed = settings.relapse, settings.validation.seed
    forest, image, nuclear = (
        Make("Forest", relapse, seed),
        Make("AttentionModel", relapse, False, seed),
        ("shape", "cell_densities"),
    )
    for name, blocks, make, versus in (
        ("rr_clinical", ("baseline",), forest, ("rr_logistic",)),
        ("rr_logistic", ("baseline",), Make("Logistic", ("baseline",), seed), ()),
        ("rr_nuclei", nuclear, Make("Logistic", nuclear, seed), ()),
        ("rr_image", ("tiles",), image, ("rr_nuclei",)),
        ("rr_late_fusion", ("baseline", "tiles"), Make("LateFusion", [forest, image]), ()),
        (
            "rr_fusion",
            ("baseline", "tiles"),
            Make("AttentionModel", relapse, True, seed),
            ("rr_clinical", "rr_image", "rr_late_fusion"),
        ),
    ):
        yield Model(name, "relapse", BINARY, blocks, make, ("ipi", *versus), costly=True)


def catalogue(sets: Collection[str], settings: ModelSettings) -> dict[str, Model]:
    """The models, given a cohort's feature sets. Those whose blocks it lacks are listed too, to be skipped by name."""
    horizons, seed = settings.validation.horizons_years, settings.validation.seed
    clinical = Make("PenalisedCox", ("clinical",), horizons, settings.cox.l1_ratio, seed)
    models = [
        Model("ipi", "survival", TIMED + BINARY, ("ipi",), Make("Ipi", horizons)),
        Model("cox_clinical", "survival", TIMED, ("clinical",), clinical, ("ipi",), also_reads=("geometry",)),
        *(
            model
            for name in sorted({*sets, "geometry", "mutations"})
            for model in _cox_models(name, "survival", settings)
        ),
        *_expression_models(sets, settings),
        *_relapse_models(settings),
    ]
    return {model.name: model for model in models}
