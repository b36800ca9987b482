"""The imaging stages: for each, which slides it applies to, and what makes one stale."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import pandas as pd
import shapely

from lymphlake.errors import Refusal
from lymphlake.imaging.survey import Regions
from lymphlake.keys import content_key
from lymphlake.lake.manifest import UnitId
from lymphlake.lake.store import Lake
from lymphlake.lake.tables.images import CELL_METHOD
from lymphlake.models.nuclei.weights import find_weights
from lymphlake.models.relapse.encoder_source import find_encoder
from lymphlake.pipeline.arrays import plan_arrays
from lymphlake.pipeline.parts import in_parts
from lymphlake.pipeline.segmenting import batches
from lymphlake.pipeline.settings import LakeSettings
from lymphlake.pipeline.slide_tasks import SlideTask
from lymphlake.pipeline.slides import REFUSED
from lymphlake.pipeline.tables import open_folder, store_tables
from lymphlake.pipeline.work import Files, Job, Plan, Work, fact_name, facts_under

STAGE_OF_TABLE = {"stains": "tiles", "counterstains": "tiles"}
"""Where it is not the stage of the table's own name."""
TILES_PER_EMBEDDING_TASK = 64
ANY = "*"

Recipes = Mapping[str, tuple[object, Callable[[SlideTask, str], Job]]]
"""For each stain that a stage applies to (ANY: to all), the settings that it depends on, and its job given the key."""


@dataclass(frozen=True)
class Stage:
    name: str
    reads: tuple[str, ...]
    """The tables that a slide must have from earlier stages."""
    recipes: Callable[[Lake, LakeSettings], Recipes]
    """It raises a refusal if its weights cannot be had."""
    version: int = 1
    """Raised when the stage gives other rows for the same slide."""
    on_gpu: bool = False
    severity: str = "error"

    def _skipped(self, lake: Lake, at: UnitId, refusal: Refusal) -> Work:
        """Only the reason is recorded. Stored results stay."""
        issue = pd.DataFrame({"severity": [self.severity], "message": [f"{self.name} is skipped. {refusal}"]})
        record = partial(Job, partial(store_tables, lake, at.owner, {"data_issues": issue}))
        plan = Plan(content_key(str(refusal)), record, is_quick=True)
        return Work(lake, f"{at.owner}: {self.name}", {at: plan}, at.__eq__, lambda *_: {})

    def _needs(self, facts: Mapping[str, str], cohort: str, slide_id: str) -> tuple[dict, dict] | None:
        """The facts that a slide's work rests on, and its files by table; None if it lacks any."""
        sources = {table: fact_name(STAGE_OF_TABLE.get(table, table), cohort, slide_id, table) for table in self.reads}
        names, drawn = [fact_name("slide", cohort, slide_id), *sources.values()], fact_name("regions", cohort, slide_id)
        if is_array := self.reads and fact_name("array", cohort, slide_id) in facts:
            names.append(fact_name("scan_cores", cohort, slide_id, "core_regions"))
        if any(name not in facts for name in names) or (self.reads and facts.get(drawn) == REFUSED):
            return None
        names += [drawn] if self.reads and not is_array else []
        return {name: facts.get(name) for name in names}, {table: facts[name] for table, name in sources.items()}

    def __call__(self, lake: Lake, cohort: str) -> Work | None:
        """None if the cohort's folder cannot be read now, and what is stored should stay."""
        if open_folder(lake, cohort) is None:
            return None
        facts, settings, notice = lake.manifest().facts(), LakeSettings.of(lake), UnitId(f"{self.name}_weights", cohort)
        slides = facts_under(facts, "slide", cohort)
        ready = {slide_id: found for slide_id in slides if (found := self._needs(facts, cohort, slide_id))}
        try:
            recipes = self.recipes(lake, settings) if ready else {}
        except Refusal as refusal:
            return self._skipped(lake, notice, refusal)

        @cache
        def regions() -> dict[str, Regions]:
            query = (
                "select * from regions where cohort = ? and geometry is not null order by length(region_id), region_id"
            )
            groups = lake.query(query, cohort).groupby("slide_id")
            return {name: dict(zip(r.region_id, shapely.from_wkt(r.geometry), strict=True)) for name, r in groups}

        def task(slide_id: str) -> SlideTask:
            mpp = json.loads(slides[slide_id])[1]
            return SlideTask(lake.root, cohort, slide_id, mpp, ready[slide_id][1], regions().get(slide_id, {}))

        def job(make: Callable[[SlideTask, str], Job], slide_id: str, key: str) -> Job:
            return make(task(slide_id), key)

        def on_failure(at: UnitId, error: str) -> Files:
            return task(at.item).failure(self.name, error)

        plans = {}
        for slide_id, (needs, _) in ready.items():
            if recipe := recipes.get(json.loads(slides[slide_id])[2], recipes.get(ANY)):
                key = content_key(self.name, self.version, needs, recipe[0])
                plans[UnitId(self.name, cohort, slide_id)] = Plan(key, partial(job, recipe[1], slide_id, key), needs)
        return Work(
            lake,
            f"{cohort}: {self.name}",
            plans,
            lambda at: at[:2] in ((self.name, cohort), notice[:2]),
            on_failure,
            on_gpu=self.on_gpu,
            on_slides=True,
            changed="the settings or the weights have changed",
        )


def _tissue(_lake: Lake, _settings: LakeSettings) -> Recipes:
    return {ANY: (None, lambda task, _: Job(task.tissue))}


def _tiles(_: Lake, settings: LakeSettings) -> Recipes:
    def recipe(**how: bool) -> tuple[object, Callable[[SlideTask, str], Job]]:
        return how, lambda task, _: Job(partial(task.tiles, **how))

    return {"HE": recipe(paper=settings.nuclei.paper), **dict.fromkeys(settings.ihc.markers, recipe(is_ihc=True))}


def _segmenting(lake: Lake, settings: LakeSettings, table: str, hows: Mapping[str, dict]) -> Recipes:
    own = settings.located(lake).nuclei
    weights = find_weights(own.weights, own.cell_types)

    def job(how: dict, task: SlideTask, key: str) -> Job:
        claims = [partial(task.claim_cells, batch, weights, **how) for batch in batches(task.read("tiles"))]
        return in_parts(task.root, key, claims, partial(task.gather_cells, table, weights))

    return {stain: ((weights.id, weights.cell_types, how), partial(job, how)) for stain, how in hows.items()}


def _nuclei(lake: Lake, settings: LakeSettings) -> Recipes:
    return _segmenting(lake, settings, "nuclei", {"HE": {"paper": settings.nuclei.paper}})


def _ihc_cells(lake: Lake, settings: LakeSettings) -> Recipes:
    hows = {stain: {"compartment": marker.compartment} for stain, marker in settings.ihc.markers.items()}
    return _segmenting(lake, settings, "ihc_cells", hows)


def _summary(table: str, _: Lake, settings: LakeSettings) -> Recipes:
    large = 2 * settings.nuclei.small_lymphocyte_um2
    return {ANY: (large, lambda task, _: Job(partial(task.summary, table, large)))}


def _embeddings(lake: Lake, settings: LakeSettings) -> Recipes:
    weights = find_encoder(settings.located(lake).embeddings)

    def job(task: SlideTask, key: str) -> Job:
        tiles, size = task.read("tiles").query("for_embedding"), TILES_PER_EMBEDDING_TASK
        makers = [partial(task.embed_tiles, tiles.iloc[at : at + size], weights) for at in range(0, len(tiles), size)]
        return in_parts(task.root, key, makers, partial(task.gather_embeddings, weights))

    return {"HE": (weights.id, job)}


STAGES: dict[str, Callable[[Lake, str], Work | None]] = {
    "tissue": Stage("tissue", (), _tissue),
    "scan_cores": plan_arrays,
}
STAGES |= {
    stage.name: stage
    for stage in (
        Stage("tiles", ("tissue",), _tiles),
        Stage("nuclei", ("tissue", "tiles", "stains"), _nuclei, version=CELL_METHOD, on_gpu=True),
        Stage("nucleus_moments", ("nuclei",), partial(_summary, "nucleus_moments")),
        Stage("ihc_cells", ("tissue", "tiles", "counterstains"), _ihc_cells, version=CELL_METHOD, on_gpu=True),
        Stage("ihc_counts", ("ihc_cells",), partial(_summary, "ihc_counts")),
        Stage("tile_embeddings", ("tiles", "stains"), _embeddings, on_gpu=True, severity="warning"),
    )
}
"""In the order in which they run."""
