"""The imaging stages: for each, which slides it applies to, and what makes one stale."""

import json
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TypeVar

import pandas as pd
import shapely

from lymphlake.errors import Refusal
from lymphlake.keys import content_key
from lymphlake.lake.manifest import Unit, UnitId
from lymphlake.lake.store import Lake
from lymphlake.models.nuclei.weights import find_weights
from lymphlake.models.relapse.encoder_source import find_encoder
from lymphlake.pipeline.parts import in_parts
from lymphlake.pipeline.segmenting import batches
from lymphlake.pipeline.settings import LakeSettings, weights_source
from lymphlake.pipeline.slide_tasks import SlideTask
from lymphlake.pipeline.slides import REFUSED
from lymphlake.pipeline.tables import open_folder, store_tables
from lymphlake.pipeline.work import Files, Job, Plan, Work, fact_name

VERSIONS = {"tissue": 1, "tiles": 1, "nuclei": 1, "nucleus_moments": 1, "tile_embeddings": 1}
"""A stage's is raised when it gives other rows for the same slide."""
STAGE_OF_TABLE = {"tissue": "tissue", "tiles": "tiles", "stains": "tiles", "nuclei": "nuclei"}
TILES_PER_EMBEDDING_TASK = 64

Found = TypeVar("Found")


def _plan(
    lake: Lake, cohort: str, stage: str, tables: tuple[str, ...], settings: object, job: Callable[[SlideTask, str], Job]
) -> Work | None:
    """Plans `job` for each slide that has `tables` from earlier stages. Past the tissue mask, only H&E does."""
    if open_folder(lake, cohort) is None:
        return None
    facts, prefix = lake.manifest().facts(), fact_name("slide", cohort, "")

    @cache
    def regions() -> dict[str, pd.DataFrame]:
        return dict(tuple(lake.query("select * from stored.regions where cohort = ?", cohort).groupby("slide_id")))

    def task(slide_id: str, mpp: float, inputs: Mapping[str, str]) -> SlideTask:
        rows = regions().get(slide_id)
        shapes = {} if rows is None else dict(zip(rows.region_id, shapely.from_wkt(rows.geometry), strict=True))
        return SlideTask(lake.root, cohort, slide_id, mpp, inputs, shapes)

    plans, tasks = {}, {}
    for name, fact in facts.items():
        if not name.startswith(prefix):
            continue
        slide_id, (_, mpp, stain) = name.removeprefix(prefix), json.loads(fact)
        sources = {table: fact_name(STAGE_OF_TABLE[table], cohort, slide_id, table) for table in tables}
        needs = {need: facts.get(need) for need in [name, *sources.values()]}
        if stage != "tissue":
            drawn = fact_name("regions", cohort, slide_id)
            if stain != "HE" or None in needs.values() or facts.get(drawn) == REFUSED:
                continue
            needs[drawn] = facts.get(drawn)
        at, key = UnitId(stage, cohort, slide_id), content_key(VERSIONS[stage], needs, settings)
        tasks[at] = partial(task, slide_id, mpp, {table: facts[source] for table, source in sources.items()})
        plans[at] = Plan(key, lambda at=at, key=key: job(tasks[at](), key), needs)  # type: ignore[misc]

    def on_failure(at: UnitId, error: str) -> Files:
        return tasks[at]().failure(stage, error)

    return Work(lake, f"{cohort}: {stage}", plans, lambda at: at[:2] == (stage, cohort), on_failure)


def _weights_if_needed(lake: Lake, cohort: str, stage: str, find: Callable[[], Found], severity: str) -> Found | None:
    """None if the cohort has no tiles, or if the weights cannot be had, which is recorded. Stored results then stay."""
    at = UnitId(f"{stage}_weights", cohort)
    try:
        weights = find() if lake.manifest().files("tiles", cohort) else None
    except Refusal as refusal:
        issue = pd.DataFrame({"severity": [severity], "message": [f"{stage} is skipped. {refusal}"]})
        lake.commit({at: Unit("", store_tables(lake, cohort, {"data_issues": issue}))})
        return None
    lake.commit({}, remove=[at])
    return weights


def _tissue(lake: Lake, cohort: str) -> Work | None:
    return _plan(lake, cohort, "tissue", (), None, lambda task, _: Job(task.tissue))


def _tiles(lake: Lake, cohort: str) -> Work | None:
    paper = LakeSettings.of(lake).nuclei.paper
    return _plan(lake, cohort, "tiles", ("tissue",), paper, lambda task, _: Job(partial(task.tiles, paper)))


def _nuclei(lake: Lake, cohort: str) -> Work | None:
    settings = LakeSettings.of(lake).nuclei
    source = settings.weights and weights_source(lake, settings.weights)
    if not (
        weights := _weights_if_needed(
            lake, cohort, "nuclei", partial(find_weights, source, settings.cell_types), "error"
        )
    ):
        return None

    def job(task: SlideTask, key: str) -> Job:
        claims = [partial(task.claim_nuclei, batch, weights, settings.paper) for batch in batches(task.read("tiles"))]
        return in_parts(lake.root / "work" / key, claims, partial(task.gather_nuclei, weights))

    return _plan(
        lake, cohort, "nuclei", ("tissue", "tiles", "stains"), (weights.id, weights.cell_types, settings.paper), job
    )


def _moments(lake: Lake, cohort: str) -> Work | None:
    large = 2 * LakeSettings.of(lake).nuclei.small_lymphocyte_um2
    return _plan(lake, cohort, "nucleus_moments", ("nuclei",), large, lambda task, _: Job(partial(task.moments, large)))


def _embeddings(lake: Lake, cohort: str) -> Work | None:
    settings = LakeSettings.of(lake).embeddings
    paths = {name: weights_source(lake, path) for name in ("weights", "encoder") if (path := getattr(settings, name))}
    find = partial(find_encoder, settings.model_copy(update=paths))
    if not (weights := _weights_if_needed(lake, cohort, "tile_embeddings", find, "warning")):
        return None

    def job(task: SlideTask, key: str) -> Job:
        tiles = task.read("tiles").query("for_embedding")
        runs = (
            tiles.iloc[start : start + TILES_PER_EMBEDDING_TASK]
            for start in range(0, len(tiles), TILES_PER_EMBEDDING_TASK)
        )
        makers = [partial(task.embed_tiles, run, weights) for run in runs]
        return in_parts(lake.root / "work" / key, makers, partial(task.gather_embeddings, weights))

    return _plan(lake, cohort, "tile_embeddings", ("tiles",), weights.id, job)


STAGES = {
    "tissue": _tissue,
    "tiles": _tiles,
    "nuclei": _nuclei,
    "nucleus_moments": _moments,
    "tile_embeddings": _embeddings,
}
"""Each plans its work for a cohort, or gives None if it cannot now and what is stored should stay."""
