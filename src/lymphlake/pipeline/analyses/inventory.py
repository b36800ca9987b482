"""Which inputs each cohort has, and so which models it can serve."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from lymphlake.keys import content_key
from lymphlake.lake.store import Lake
from lymphlake.lake.tables.images import CELL_METHOD
from lymphlake.models.catalogue import Model
from lymphlake.pipeline.analyses.study import BLOCK_NAMES

INPUT_OF_BLOCK = {"baseline": "clinical", "log_expression": "expression"} | {
    name: name for name in ("ipi", "clinical", "tiles", "expression", "mutations")
}
TABLE_OF_INPUT = {"expression": "expression", "mutations": "variants", "tiles": "tile_embeddings"}
ENDPOINT_NAMES = {"os": "overall survival", "pfs": "progression-free survival", "rr": "R/R status or response"}

Inventory = dict[str, dict[str, str]]
"""For each cohort, the fingerprint of each of its inputs."""


@lru_cache(maxsize=1)
def _inventory(root: Path, _state: str) -> Inventory:
    lake = Lake(root)
    manifest, found = lake.manifest(), {c: dict[str, str]() for c in lake.query("from cohorts order by cohort").cohort}
    for cohort, name, fingerprint in lake.query("select cohort, input, fingerprint from model_inputs").to_numpy():
        files = manifest.files(TABLE_OF_INPUT[name], cohort) if name in TABLE_OF_INPUT else None
        found.setdefault(cohort, {})[name] = content_key(fingerprint, CELL_METHOD if name.startswith("set ") else files)
    return found


def inventory(lake: Lake) -> Inventory:
    """It is worked out again only once the data has changed, and not after each model's commit."""
    units = lake.manifest().units.items()
    return _inventory(lake.root, content_key([unit.files for at, unit in units if not is_of_models(at.stage)]))


def is_of_models(stage: str) -> bool:
    return stage.endswith((" models", " skipped", " validation"))


def input_of(block: str) -> str:
    return INPUT_OF_BLOCK.get(block, f"set {block}")


def fingerprints(have: Inventory, cohort: str, blocks: Iterable[str], *more: str) -> dict[str, str | None]:
    """Of all that a fit to these blocks reads of a cohort."""
    names = {"os", "pfs", "clinical", "batches", *map(input_of, blocks), *more}
    return {name: have[cohort].get(name) for name in names}


def lacking(model: Model, endpoint: str, cohorts: Collection[str], have: Inventory) -> str | None:
    needs = {endpoint: ENDPOINT_NAMES.get(endpoint)} | {input_of(b): BLOCK_NAMES.get(b, b) for b in model.blocks}
    for cohort in cohorts:
        if cohort not in have:
            return f"lake.yaml names the cohort {cohort}, which is not in the lake."
        if missing := [label for name, label in needs.items() if name not in have[cohort]]:
            if "tile embeddings" in missing and "set shape" in have[cohort]:
                return (
                    f"{cohort} has no tile embeddings. See data_issues: without ImageNet weights, no tile is embedded."
                )
            return f"{cohort} has no {missing[0]}."
    return None


def endpoints_of(model: Model, inputs: set[str]) -> list[str]:
    """Where only response is known, it is modelled under its own name."""
    binary = "no_cr" if "no_cr" in inputs and "rr" not in inputs else "rr"
    return [endpoint for endpoint in model.endpoints if endpoint in ("os", binary, *({"pfs"} & inputs))]
