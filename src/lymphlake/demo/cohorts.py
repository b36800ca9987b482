"""The demo's cohort folders."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lymphlake.demo.arrays import write_arrays
from lymphlake.demo.patients import LOG_HAZARD, LOG_ODDS, draw_fpkm, draw_patients
from lymphlake.progress import progress

PLANTED = (
    f"death is likelier with large nuclei (log hazard {LOG_HAZARD['nuclear_size']} an SD), a module of genes "
    f"({LOG_HAZARD['gene_module']}) and the IPI ({LOG_HAZARD['ipi']} a point); relapse with large nuclei "
    f"(log odds {LOG_ODDS['nuclear_size']}) and the IPI ({LOG_ODDS['ipi']})"
)


class Recipe(NamedTuple):
    patients: int
    cores_each: tuple[int, ...]
    """Patients take these in turn."""
    planted: bool
    story: str
    with_ihc: bool = False


COHORTS = {
    "synthetic_planted": Recipe(150, (2, 1, 1), True, f"{PLANTED}. One array has five IHC stains too", with_ihc=True),
    "synthetic_external": Recipe(
        100, (0,), True, "the same effects on death, from another laboratory with no slides or relapse data"
    ),
    "synthetic_null": Recipe(
        90, (1,), False, "nothing is planted, and outcomes are drawn to be unrelated to everything"
    ),
}


def write_cohort(folder: Path, recipe: Recipe, seed: int) -> None:
    rng = np.random.default_rng(seed)
    clinical, traits = draw_patients(f"SYN{seed}-", recipe.patients, recipe.planted, rng)
    folder.mkdir(parents=True)
    (folder / "cohort.yaml").write_text(
        f"# Synthetic data: {recipe.story}.\nsynthetic: true\nexpression: {{unit: fpkm}}\n", encoding="utf-8"
    )
    clinical = clinical if any(recipe.cores_each) else clinical.drop(columns="relapsed_refractory")
    draw_fpkm(traits, rng).to_csv(folder / "expression.tsv", sep="\t")
    areas = 42 * np.exp(0.25 * traits.nuclear_size)
    cores = list(areas.repeat(np.resize(recipe.cores_each, len(traits))).items())
    with progress(f"Drawing the slides of {recipe.patients} synthetic patients", len(cores)) as advance:
        readings = write_arrays(folder / "TMA", cores, recipe.with_ihc, rng, advance)
    clinical.join(readings).to_csv(folder / "clinical.csv")


def write_demo(parent: Path) -> list[Path]:
    """Writes those of the demo's folders that `parent` does not have yet."""
    for seed, (name, recipe) in enumerate(COHORTS.items(), start=1):
        if not (parent / name).exists():
            shutil.rmtree(partial := parent / f".{name}", ignore_errors=True)
            write_cohort(partial, recipe, seed)
            partial.rename(parent / name)
    return [parent / name for name in COHORTS]
