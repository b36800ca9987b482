"""`lymphlake predict`: new patients through frozen models. They are read into a lake that is then thrown away."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from lymphlake.errors import Refusal
from lymphlake.ingest.issues import Issue, some
from lymphlake.lake.store import Lake
from lymphlake.models.catalogue import TIMED
from lymphlake.models.frozen import Frozen
from lymphlake.models.validation.data import CannotFit
from lymphlake.pipeline import inbox
from lymphlake.pipeline.analyses.inventory import INPUT_OF_BLOCK, input_of, inventory
from lymphlake.pipeline.analyses.matching import complete, inputs_for, stored_model
from lymphlake.pipeline.analyses.planning import frozen_models
from lymphlake.pipeline.analyses.study import BLOCK_NAMES, Selection, Study
from lymphlake.pipeline.images import STAGES
from lymphlake.pipeline.loading import load
from lymphlake.pipeline.settings import LakeSettings

ENDPOINT_ORDER = ("os", "rr", "no_cr", "pfs")


@dataclass
class Predicted:
    scores: list[pd.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


def chosen_models(lake: Lake, analysis: str, model: str | None = None, endpoint: str | None = None) -> pd.DataFrame:
    rows = frozen_models(lake)
    for column, name in (("analysis", analysis), ("model", model), ("endpoint", endpoint)):
        if name is not None and name not in set(rows[column]):
            there = some(rows[column].unique(), 40) or "none: fit some with `lymphlake run`"
            raise Refusal(f"{name}: no frozen model has this {column}. There are: {there}.")
        rows = rows if name is None else rows[rows[column] == name]
    return rows


def _stages(blocks: set[str]) -> list[str]:
    """Only the imaging that these blocks can need."""
    sets = blocks - INPUT_OF_BLOCK.keys()
    skipped = {"tile_embeddings": "tiles" not in blocks, "nuclei": not sets - {"ihc"}, "ihc_cells": "ihc" not in sets}
    return [stage for stage in STAGES if not skipped.get(stage)] if sets or "tiles" in blocks else []


def _scores(frozen: Frozen, study: Study, endpoint: str, notes: list[str]) -> pd.DataFrame:
    inputs = inputs_for(frozen, study, notes, impute=True)
    patients, rows = complete(inputs)
    if not len(patients):
        raise CannotFit("no patient has all of its inputs.")
    for name, table in inputs.items():
        if len(without := study.outcomes.index.difference(table.index)):
            notes.append(f"Not scored, for want of {BLOCK_NAMES.get(name, name)}: {some(p for _, p in without)}.")
    found = frozen.predict(rows)
    scores = pd.DataFrame({"patient_id": patients.get_level_values("patient_id"), "score": found.score})
    scores = scores.assign(
        label=found.label, endpoint=endpoint, probability=np.nan if found.probability is None else found.probability
    )
    horizons = frozen.settings.validation.horizons_years if endpoint in TIMED else ()
    survival = {f"survival_{years:g}y": 1 - found.risk[:, at] for at, years in enumerate(horizons)}
    return scores.assign(**survival, warnings=frozen.doubts(rows))


def predict(
    lake: Lake, folder: Path, analysis: str, model: str | None = None, endpoint: str | None = None
) -> Predicted:
    """Each model gives one endpoint. A model whose kind of data is absent is passed over, unless it was named."""
    models = chosen_models(lake, analysis, model, endpoint)
    models = models.sort_values("endpoint", key=lambda e: e.map(ENDPOINT_ORDER.index)).drop_duplicates("model")
    found, passed = Predicted(), dict[str, list[str]]()
    (lake.root / "work").mkdir(exist_ok=True)  # within the lake, where remote workers can see it
    with lake.writing(), TemporaryDirectory(prefix="predict-", dir=lake.root / "work") as root:
        scratch = Lake(root)
        settings = LakeSettings.of(lake).located(lake).model_dump(mode="json", exclude={"analyses"}, exclude_none=True)
        (scratch.root / "lake.yaml").write_text(yaml.safe_dump(settings), encoding="utf-8")
        load(scratch, folder, _stages({block for blocks in models.blocks for block in blocks}), hash_pixels=False)
        [cohort] = inbox.cohorts(scratch)
        issues = scratch.query("select * exclude (cohort) from data_issues where severity != 'info' order by all")
        for issue in (Issue(*row) for row in issues.astype(object).where(issues.notna(), None).to_numpy()):
            (found.refusals if issue.severity == "error" else found.notes).append(str(issue))
        have = inventory(scratch)[cohort]
        for row in models.sort_values("model").itertuples():
            if model is None and (absent := [block for block in row.blocks if input_of(block) not in have]):
                passed.setdefault(BLOCK_NAMES.get(absent[0], absent[0]), []).append(row.model)
                continue
            frozen, notes = stored_model(lake.root / row.file), list[str]()
            study = Study(Selection(scratch.root, (cohort,), None, frozen.settings.model_dump_json(), ""))
            try:
                found.scores.append(_scores(frozen, study, row.endpoint, notes))
                found.scores[-1].insert(1, "model", row.model)
            except CannotFit as error:
                found.refusals.append(f"{row.model} cannot score {cohort}: {error}")
            found.notes += [f"{row.model}: {note}" for note in notes]
    found.notes += [f"The folder has no {name}, which {', '.join(names)} need." for name, names in passed.items()]
    found.notes += ["These models were trained on synthetic data."] * bool(models.synthetic.any())
    return found
