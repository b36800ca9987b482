"""The demo's cohort folders."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lymphlake.demo.patients import LOG_HAZARD, LOG_ODDS, draw_fpkm, draw_patients
from lymphlake.demo.slides import write_array
from lymphlake.progress import progress

CORES_PER_ARRAY = 60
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


COHORTS = {
    "synthetic_planted": Recipe(150, (2, 1, 1), True, PLANTED),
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
    clinical.to_csv(folder / "clinical.csv")
    draw_fpkm(traits, rng).to_csv(folder / "expression.tsv", sep="\t")
    cores, arrays = (
        list((42 * np.exp(0.25 * traits.nuclear_size)).repeat(np.resize(recipe.cores_each, len(traits))).items()),
        [],
    )
    with progress(f"Drawing the slides of {recipe.patients} synthetic patients", len(cores)) as advance:
        for number, start in enumerate(range(0, len(cores), CORES_PER_ARRAY), start=1):
            arrays.append(
                write_array(folder / "TMA" / "HE" / f"SYN{number}.tif", cores[start : start + CORES_PER_ARRAY], rng)
            )
            advance(len(arrays[-1]))
    if arrays:
        places = pd.concat(arrays)
        places[["patient_id", "tma_id", "row", "col"]].to_csv(folder / "TMA" / "core.csv", index=False)
        places.drop(columns=["row", "col"]).to_csv(folder / "TMA" / "annotations.csv", index=False)


def write_demo(parent: Path) -> list[Path]:
    """Writes those of the demo's folders that `parent` does not have yet."""
    for seed, (name, recipe) in enumerate(COHORTS.items(), start=1):
        if not (parent / name).exists():
            shutil.rmtree(partial := parent / f".{name}", ignore_errors=True)
            write_cohort(partial, recipe, seed)
            partial.rename(parent / name)
    return [parent / name for name in COHORTS]
