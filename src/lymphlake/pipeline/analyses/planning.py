"""Which analyses there are, which of their fits are stale, and running those."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from lymphlake.keys import content_key
from lymphlake.lake.manifest import Unit, UnitId
from lymphlake.lake.store import Lake
from lymphlake.models.catalogue import BINARY, Model, catalogue
from lymphlake.models.validation.data import CannotFit
from lymphlake.pipeline.analyses.results import Results
from lymphlake.pipeline.analyses.study import BLOCK_NAMES, Selection, study_of
from lymphlake.pipeline.hashes import content_hashes
from lymphlake.pipeline.settings import AnalysisSettings, LakeSettings
from lymphlake.pipeline.work import Files, Job, Plan, Work

VERSION = 1
"""Raised when a model gives other results for the same data."""
INPUT_OF_BLOCK = {"baseline": "clinical", "log_expression": "expression"} | {
    n: n for n in ("ipi", "clinical", "tiles", "expression", "mutations")
}
TABLE_OF_INPUT = {"expression": "expression", "mutations": "variants", "tiles": "tile_embeddings"}
PRIMARY_ORDER = ("cox_ipi_geometry", "cox_ipi_expression")
ENDPOINT_NAMES = {"os": "overall survival", "pfs": "progression-free survival", "rr": "R/R status or response"}

Inventory = dict[str, dict[str, str]]
"""For each cohort, the fingerprint of each of its inputs."""


def inventory(lake: Lake) -> Inventory:
    manifest, found = (
        lake.manifest(),
        {cohort: dict[str, str]() for cohort in lake.query("from cohorts order by cohort").cohort},
    )
    for cohort, name, fingerprint in lake.query("select cohort, input, fingerprint from model_inputs").to_numpy():
        files = manifest.files(TABLE_OF_INPUT[name], cohort) if name in TABLE_OF_INPUT else None
        found.setdefault(cohort, {})[name] = content_key(fingerprint, files)
    return found


def _input(block: str) -> str:
    return INPUT_OF_BLOCK.get(block, f"set {block}")


def analyses(settings: LakeSettings, cohorts: Mapping[str, object]) -> dict[str, AnalysisSettings]:
    """Each cohort is an analysis, and so is each that lake.yaml names."""
    return {cohort: AnalysisSettings(train=[cohort]) for cohort in cohorts} | settings.analyses


@dataclass(frozen=True)
class Fit:
    results: Results
    home: Selection
    away: Selection | None
    model: Model
    references: dict[str, Model]
    is_primary: bool

    def run(self) -> Files:
        from lymphlake.pipeline.analyses.external import validate_externally
        from lymphlake.pipeline.analyses.internal import validate_internally

        try:
            if self.away is None:
                validate_internally(self.results, study_of(self.home), self.model, self.references, self.is_primary)
            else:
                validate_externally(
                    self.results, study_of(self.home), study_of(self.away), self.model, self.references, self.is_primary
                )
        except CannotFit as error:
            self.results.status("skipped", reason=str(error))
        return self.results.store(self.home.root)


def lacking(model: Model, endpoint: str, cohorts: list[str], have: Inventory) -> str | None:
    for cohort in cohorts:
        if cohort not in have:
            return f"lake.yaml names the cohort {cohort}, which is not in the lake."
        needs = {endpoint: ENDPOINT_NAMES.get(endpoint)} | {
            _input(block): BLOCK_NAMES.get(block, block) for block in model.blocks
        }
        if missing := [label for name, label in needs.items() if name not in have[cohort]]:
            hint = (
                " See data_issues: without ImageNet weights, no tile is embedded."
                if "tile embeddings" in missing and "set shape" in have[cohort]
                else ""
            )
            return f"{cohort} has no {missing[0] if not hint else 'tile embeddings'}.{hint}"
    return None


def endpoints_of(model: Model, inputs: set[str]) -> list[str]:
    """Where only response is known, it is modelled under its own name."""
    binary = "no_cr" if "no_cr" in inputs and "rr" not in inputs else "rr"
    return [endpoint for endpoint in model.endpoints if endpoint in ("os", binary, *({"pfs"} & inputs))]


def _primary(analysis: AnalysisSettings, models: Mapping[str, Model], have: Inventory) -> str:
    """Fixed by the kinds of data that there are, never by a result."""
    order = [*PRIMARY_ORDER, *sorted(name for name in models if name.startswith("cox_ipi_"))]
    return analysis.primary or next(
        (n for n in order if not lacking(models[n], "os", analysis.train, have)), "cox_clinical"
    )


def _fits(lake: Lake, family: str) -> tuple[dict[UnitId, Fit], list[Results]]:
    """The fits to make, and a row of `model_fits` for each model that lacks its inputs."""
    settings, have, fits, skipped = LakeSettings.of(lake), inventory(lake), {}, []
    own = {"validation", "relapse"} if family == "relapse" else {"validation", "cox", *({"expression"} & {family})}
    synthetic = set(lake.query("select cohort from cohorts where synthetic").cohort)
    genes = settings.models.expression.genes
    gene_list = content_hashes(lake, ["gene list"], [[lake.root / genes]]) if genes and family == "expression" else None
    for name, analysis in analyses(settings, have).items():
        train, shared = analysis.train, set.intersection(*(set(have.get(cohort, ())) for cohort in analysis.train))
        models = catalogue([i.removeprefix("set ") for i in shared if i.startswith("set ")], settings.models)
        used = settings.models.model_dump_json(include=own)
        home = Selection(
            lake.root, tuple(train), analysis.where, used, content_key([have.get(c) for c in train], gene_list)
        )
        alike = [cohort for cohort in have if (cohort in synthetic) == (train[0] in synthetic)]
        others = [c for c in (alike if analysis.validate_on is None else analysis.validate_on) if c not in train]
        primary = _primary(analysis, models, have)
        for model, endpoint in ((m, e) for m in models.values() for e in endpoints_of(m, shared)):
            if family != ("relapse" if endpoint in BINARY else model.family):  # the IPI is in two families
                continue
            blank = partial(Results, name, model.name, endpoint)
            if reason := lacking(model, endpoint, train, have):
                skipped.append(blank("", "cross_validated", name))
                skipped[-1].status("skipped", reason=reason)
                continue
            references = {n: models[n] for n in model.versus if not lacking(models[n], endpoint, train, have)}
            inputs = {_input(block) for m in (model, *references.values()) for block in m.blocks}
            inputs |= {
                endpoint,
                "os",
                "pfs",
                "clinical",
                "batches",
                *(["other"] if family == "relapse" and settings.models.relapse.predictors else []),
            }
            inputs |= (
                {"mutations"}
                if model.name == "survival_groups"
                else {"set geometry"}
                if model.name == "cox_clinical"
                else set()
            )
            is_primary = (model.name, endpoint) == (primary, "os")
            for away in [None, *(c for c in others if all(_input(block) in have.get(c, ()) for block in model.blocks))]:
                cohorts = [*train, *([away] if away else [])]
                data = [
                    {i: have[c].get(i) for i in inputs | ({"shared"} if len(cohorts) > 1 else set())} for c in cohorts
                ]
                key = content_key(
                    VERSION, name, model.name, endpoint, cohorts, data, analysis.where, used, gene_list, is_primary
                )
                results = blank(key, "external" if away else "cross_validated", away or name)
                selection = replace(home, cohorts=(away,), commit=content_key(have[away], gene_list)) if away else None
                fits[UnitId(f"{family} models", name, json.dumps([model.name, endpoint, away]))] = Fit(
                    results, home, selection, model, references, is_primary
                )
    return fits, skipped


def plan_family(lake: Lake, family: str) -> Work:
    """The skipped models are recorded at once, since that takes no worker."""
    fits, skipped = _fits(lake, family)
    at, key = (
        UnitId(f"{family} skipped", ""),
        content_key([part.to_dict() for s in skipped for part in s.tables["model_fits"]]),
    )
    if lake.manifest().units.get(at, Unit("")).key != key:
        every = Results(
            "",
            "",
            "",
            "",
            "",
            "",
            {"model_fits": [part for s in skipped for part in s.tables["model_fits"]]} if skipped else {},
        )
        lake.commit({at: Unit(key, every.store(lake.root))})

    def on_failure(at: UnitId, error: str) -> Files:
        results = fits[at].results
        results.status("failed", reason=error)
        return results.store(lake.root)

    # The slowest first, so that no worker is left with one at the end.
    order = sorted(
        fits,
        key=lambda at: (at.owner, fits[at].away is not None, not fits[at].model.costly, -len(fits[at].model.blocks)),
    )
    plans = {at: Plan(fits[at].results.fit_id, partial(Job, fits[at].run)) for at in order}
    return Work(lake, f"{family} models", plans, lambda at: at.stage == f"{family} models", on_failure)
