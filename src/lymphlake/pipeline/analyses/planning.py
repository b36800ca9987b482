"""Which analyses there are, and which of their fits and external validations are stale."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from lymphlake.keys import content_key
from lymphlake.lake.manifest import UnitId
from lymphlake.lake.store import Lake
from lymphlake.models.catalogue import BINARY, Model, catalogue
from lymphlake.models.validation.data import CannotFit
from lymphlake.pipeline.analyses.inventory import Inventory, endpoints_of, fingerprints, input_of, inventory, lacking
from lymphlake.pipeline.analyses.matching import stored_model
from lymphlake.pipeline.analyses.results import Results
from lymphlake.pipeline.analyses.study import Selection, studying
from lymphlake.pipeline.hashes import content_hashes
from lymphlake.pipeline.settings import AnalysisSettings, LakeSettings
from lymphlake.pipeline.work import Files, Job, Plan, Work, fact_name

VERSION = 2
"""Raised when a model gives other results for the same data."""
PRIMARY_ORDER = ("cox_ipi_geometry", "cox_ipi_expression")
EXTERNAL = "external validation"


def analyses(settings: LakeSettings, cohorts: Mapping[str, object]) -> dict[str, AnalysisSettings]:
    """Each cohort is an analysis, and so is each that lake.yaml names."""
    return {cohort: AnalysisSettings(train=[cohort]) for cohort in cohorts} | settings.analyses


@dataclass(frozen=True)
class Fit:
    root: Path
    results: Results
    make: Callable[[Results], None]
    needs: dict[str, str | None]

    def run(self) -> Files:
        try:
            self.make(self.results)
        except CannotFit as error:
            self.results.status("skipped", reason=str(error))
        return self.results.store(self.root)


def _at_home(home: Selection, model: Model, references: dict[str, Model], is_primary: bool, results: Results) -> None:
    from lymphlake.pipeline.analyses.internal import validate_internally

    with studying(home) as study:
        validate_internally(results, study, model, references, is_primary)


def _away(
    select: Callable[[str], Selection], files: dict[str, Path], train: list[str], is_primary: bool, results: Results
) -> None:
    from lymphlake.pipeline.analyses.external import validate_externally

    references = {name: stored_model(file) for name, file in files.items()}
    frozen = references.pop(results.model)
    with studying(select(frozen.settings.model_dump_json())) as study:
        validate_externally(results, study, frozen, references, train, is_primary)


def _primary(analysis: AnalysisSettings, models: Mapping[str, Model], have: Inventory) -> str:
    """Fixed by the kinds of data that there are, never by a result."""
    order = [*PRIMARY_ORDER, *sorted(name for name in models if name.startswith("cox_ipi_"))]
    possible = (name for name in order if not lacking(models[name], "os", analysis.train, have))
    return analysis.primary or next(possible, "cox_clinical")


def _also_read(settings: LakeSettings, where: str | None, endpoint: str) -> list[str]:
    is_named = endpoint in BINARY and settings.models.relapse.predictors
    return [endpoint, *(["where"] if where else []), *(["other"] if is_named else [])]


def _work(lake: Lake, label: str, fits: Mapping[UnitId, Fit], stages: tuple[str, ...]) -> Work:
    def on_failure(at: UnitId, error: str) -> Files:
        fits[at].results.status("failed", reason=error)
        return fits[at].results.store(lake.root)

    plans = {
        at: Plan(fit.results.fit_id, partial(Job, fit.run), fit.needs, is_quick=at.stage != label)
        for at, fit in fits.items()
    }
    return Work(
        lake, label, plans, lambda at: at.stage in stages, on_failure, changed="its data or settings have changed"
    )


def _skipping(rows: list[dict], results: Results) -> None:
    results.add("model_fits", pd.DataFrame(rows).assign(status="skipped", is_primary=False, fit_id=""))


def plan_family(lake: Lake, family: str) -> Work:
    """The fits to make, and a row of `model_fits` for each model that lacks its inputs."""
    settings, have, fits, skipped = LakeSettings.of(lake), inventory(lake), {}, []
    own = {"validation", "relapse"} if family == "relapse" else {"validation", "cox", *({"expression"} & {family})}
    used, genes = settings.models.model_dump_json(include=own), settings.models.expression.genes
    gene_list = content_hashes(lake, ["gene list"], [[lake.root / genes]]) if genes and family == "expression" else None
    for name, analysis in analyses(settings, have).items():
        train, shared = analysis.train, set.intersection(*(set(have.get(cohort, ())) for cohort in analysis.train))
        models = catalogue([i.removeprefix("set ") for i in shared if i.startswith("set ")], settings.models)
        state, primary = content_key([have.get(c) for c in train], gene_list), _primary(analysis, models, have)
        home = Selection(lake.root, tuple(train), analysis.where, used, state)
        # The slowest first, so that no worker is left with one at the end.
        ordered = sorted(models.values(), key=lambda model: (not model.costly, -len(model.blocks)))
        for model, endpoint in ((m, e) for m in ordered for e in endpoints_of(m, shared)):
            if family != ("relapse" if endpoint in BINARY else model.family):  # the IPI is in two families
                continue
            if reason := lacking(model, endpoint, train, have):
                labels = {"analysis": name, "eval_cohort": name, "model": model.name, "endpoint": endpoint}
                skipped.append(labels | {"reason": reason})
                continue
            references = {n: models[n] for n in model.versus if not lacking(models[n], endpoint, train, have)}
            blocks = [*model.also_reads, *(block for m in (model, *references.values()) for block in m.blocks)]
            more = [*_also_read(settings, analysis.where, endpoint), *["shared"] * (len(train) > 1)]
            data = {cohort: fingerprints(have, cohort, blocks, *more) for cohort in train}
            is_primary = (model.name, endpoint) == (primary, "os")
            key = content_key(VERSION, name, model.name, endpoint, data, analysis.where, used, gene_list, is_primary)
            results = Results(name, model.name, endpoint, key, "cross_validated", name)
            at = UnitId(f"{family} models", name, json.dumps([model.name, endpoint]))
            fits[at] = Fit(lake.root, results, partial(_at_home, home, model, references, is_primary), {})
    if skipped:
        results = Results("", "", "", content_key(skipped), "cross_validated", "")
        fits[UnitId(f"{family} skipped", "")] = Fit(lake.root, results, partial(_skipping, skipped), {})
    return _work(lake, f"{family} models", fits, (f"{family} models", f"{family} skipped"))


def frozen_models(lake: Lake) -> pd.DataFrame:
    """The view of that name, with each model's `file` in the lake and the `fact` that stands for it."""
    units = {unit.key: (at, unit) for at, unit in lake.manifest().units.items() if "frozen_models" in unit.files}
    rows = lake.query("from frozen_models order by analysis, model, endpoint")
    rows = rows[rows.fit_id.isin(units)]
    found = [units[fit_id] for fit_id in rows.fit_id]
    return rows.assign(
        file=[unit.files["frozen_models"] for _, unit in found],
        fact=[fact_name(*at, "frozen_models") for at, _ in found],
    )


def plan_external(lake: Lake) -> Work:
    """Each frozen model, fitted here or imported, on every other cohort that has its inputs."""
    settings, have, fits = LakeSettings.of(lake), inventory(lake), {}
    local, synthetic = analyses(settings, have), set(lake.query("from cohorts where synthetic").cohort)
    for (name, endpoint), group in frozen_models(lake).groupby(["analysis", "endpoint"]):
        analysis = None if group.imported.any() else local.get(name)
        if analysis is None and not group.imported.any():  # its own family has yet to withdraw it
            continue
        train, where, named = (analysis.train, analysis.where, analysis.validate_on) if analysis else ([], None, None)
        for row in group.itertuples():
            alike = [cohort for cohort in have if (cohort in synthetic) == row.synthetic]
            used = group[group.model.isin([row.model, *row.compared_with])]
            for away in (cohort for cohort in (alike if named is None else named) if cohort not in train):
                if not all(input_of(block) in have.get(away, ()) for block in row.blocks):
                    continue
                blocks = ["mutations", *(block for own in used.blocks for block in own)]
                data = fingerprints(have, away, blocks, "shared", *_also_read(settings, where, endpoint))
                key = content_key(VERSION, name, row.model, list(used.file), away, data, where)
                select = partial(Selection, lake.root, (away,), where, commit=content_key(have[away]))
                files = {model: lake.root / file for model, file in zip(used.model, used.file, strict=True)}
                fits[UnitId(EXTERNAL, name, json.dumps([away, row.model, endpoint]))] = Fit(
                    lake.root,
                    Results(name, row.model, endpoint, key, "external", away),
                    partial(_away, select, files, train, row.is_primary),
                    dict(zip(used.fact, used.file, strict=True)),
                )
    return _work(
        lake, EXTERNAL, dict(sorted(fits.items(), key=lambda pair: pair[0].item)), (EXTERNAL,)
    )  # cohort by cohort
