"""The stage that de-arrays each scan of a tissue microarray. It stores positions; views look the patients up."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import PurePosixPath

import pandas as pd
import shapely

from lymphlake.errors import Refusal
from lymphlake.imaging.cores import NO_CORES, find_cores
from lymphlake.imaging.layout import ByHand, cores_and_regions, orient, placed
from lymphlake.imaging.orientation import Candidate
from lymphlake.imaging.regions import as_text
from lymphlake.imaging.slide import Box
from lymphlake.imaging.survey import BOX_COLUMNS
from lymphlake.ingest.config import TmaConfig
from lymphlake.ingest.issues import Issues, some
from lymphlake.keys import content_key
from lymphlake.lake.manifest import UnitId
from lymphlake.lake.store import Lake
from lymphlake.pipeline.slide_tasks import SlideTask
from lymphlake.pipeline.slides import REFUSED
from lymphlake.pipeline.tables import open_folder, store_tables
from lymphlake.pipeline.work import Files, Job, Plan, Work, fact_name, facts_under

STAGE, VERSION = "scan_cores", 1
ABSENT_SCAN = re.compile(r"TMA/[^/]+/([^/]+)\.svs")
"""The name under which annotations.csv keeps the regions of a scan that is not there."""


def _names(key: str, slide_id: str, array: str) -> bool:
    """A scan is named by its array, or by the end of its path."""
    paths = (f"/{slide_id}", f"/{PurePosixPath(slide_id).with_suffix('')}")
    return key.casefold() == array.casefold() or any(path.casefold().endswith(f"/{key.casefold()}") for path in paths)


def _by_hand(config: TmaConfig, slide_id: str, arrays: Mapping[str, str]) -> ByHand:
    def own[Value](name: str, settings: Mapping[str, Value], default: Value) -> Value:
        for key in settings:
            named = [scan for scan, array in arrays.items() if _names(key, scan, array)]
            if not named:
                raise Refusal(f"cohort.yaml: tma.{name} names {key}, which is no scan. There are {some(arrays)}.")
            if name != "orientation" and len(named) > 1 and slide_id in named:
                raise Refusal(f"cohort.yaml: tma.{name}: each scan numbers its own cores, and {key} is {some(named)}.")
        keys = [key for key in settings if _names(key, slide_id, arrays[slide_id])]
        return settings[max(keys, key=len)] if keys else default

    stated = config.orientation
    orientation = own("orientation", stated, None) if isinstance(stated, dict) else stated
    return ByHand(
        orientation, own("anchor", config.anchor, {}), own("move", config.move, {}), own("exclude", config.exclude, [])
    )


def _mend(slide_id: str, by_hand: ByHand, ways: Sequence[Candidate]) -> str:
    look = (
        "Compare the candidates in the asset tma_pictures, or with `lymphlake picture --cores`, and add to "
        "cohort.yaml: "
    )
    if by_hand.orientation:
        return f"{look} tma: {{anchor: {{{json.dumps(slide_id)}: {{r0c0: [ROW, COL]}}}}}}  Check tma.orientation too."
    names = " or ".join(list(dict.fromkeys(way.orientation for way in ways))[:4]) or "rotate_180"
    return (
        f"{look} tma: {{orientation: {{{json.dumps(slide_id)}: NAME}}}}  "
        f"where tma.orientation is one of eight, such as {names}."
    )


@dataclass(frozen=True)
class Scan:
    task: SlideTask
    array: str
    arrays: Mapping[str, str]
    config: TmaConfig
    map: pd.DataFrame
    drawn: pd.DataFrame

    def _place(self, cores: pd.DataFrame, ids: pd.Series, issues: Issues) -> tuple[pd.DataFrame, list[Candidate], bool]:
        """If anything is in doubt, no core is placed."""
        slide_id, listed, ways = self.task.slide_id, self.map[self.map.kind != "blank"], list[Candidate]()
        with issues.catching(slide_id):
            by_hand = _by_hand(self.config, slide_id, self.arrays)
            if listed.empty:
                message = (
                    f"no map names the array {self.array}, so its cores have no patient. Add cores_{self.array}.csv."
                )
                issues.add("info" if len(ids) else "warning", slide_id, message)
            else:
                layout = {(row, col): name for row, col, name in listed[["row", "col", "patient_id"]].to_numpy()}
                ways, why = orient(cores, ids, layout, by_hand)
                if why:
                    loss = (
                        "its annotated patients cannot be checked against the map"
                        if len(ids)
                        else "no core is given a patient"
                    )
                    issues.add(
                        "warning" if len(ids) else "error", slide_id, f"{loss}: {why}. {_mend(slide_id, by_hand, ways)}"
                    )
                return placed(cores, None if why else ways[0], by_hand), ways, not why
        return placed(cores, None, ByHand(None, {}, {}, [])), ways, False

    def run(self) -> Files:
        found = find_cores(self.task.read_tissue()) if "tissue" in self.task.inputs else NO_CORES
        drawn = self.drawn.assign(shape=shapely.from_wkt(self.drawn.geometry))
        cores, regions = cores_and_regions(found, drawn)
        if cores.empty:
            return self.task.failure(STAGE, drawn.empty and "is a tissue microarray, but no core was found on it.")
        ids = regions.drawn_id.map(drawn.set_index("region_id").patient_id).set_axis(regions.core_id).dropna()
        issues, on_grid = Issues(), cores.index[cores.on_grid.astype(bool)].tolist()
        cores, ways, is_settled = self._place(cores, ids[~ids.index.duplicated()], issues)
        forgotten = cores.reset_index().merge(
            self.map.loc[self.map.kind == "forgotten", ["row", "col"]].astype(cores.row.dtype)
        )
        regions = regions[~regions.core_id.isin(forgotten.core_id)]
        shapes = regions.pop("shape").to_numpy()
        boxes = pd.DataFrame([Box.around(*shape.bounds) for shape in shapes], regions.index, BOX_COLUMNS)
        rows = [
            {"rank": rank, "orientation": way.orientation, "is_chosen": is_settled and rank == 1}
            | {"n_conflicts": way.n_conflicts, "n_agreeing": way.n_agreeing}
            | {"core_ids": on_grid, "places": way.places.tolist()}
            for rank, way in enumerate(ways, start=1)
        ]
        files = self.task.store("scan_cores", cores.reset_index(), tma_id=self.array)
        files |= self.task.store("core_regions", regions.join(boxes).assign(geometry=[*map(as_text, shapes)]))
        files |= self.task.store("tma_orientations", pd.DataFrame(rows), tma_id=self.array)
        return files | store_tables(Lake(self.task.root), self.task.cohort, {"data_issues": issues.frame()})


def plan_arrays(lake: Lake, cohort: str) -> Work | None:
    """A scan that is absent or unreadable is laid out from its annotations alone, so that they are still checked."""
    if (folder := open_folder(lake, cohort)) is None:
        return None
    manifest, config = lake.manifest(), folder.config.tma
    facts = manifest.facts()
    absent = (ABSENT_SCAN.fullmatch(slide_id) for slide_id in facts_under(facts, "regions", cohort))
    arrays = {found[0]: found[1] for found in absent if found} | facts_under(facts, "array", cohort)
    shared = content_key(
        VERSION, config, arrays, *(manifest.files(table, cohort) for table in ("tma_cores", "regions"))
    )

    @cache
    def stored(table: str) -> pd.DataFrame:
        return lake.query(f"from stored.{table} where cohort = ?", cohort)

    def job(task: SlideTask) -> Job:
        array, maps, drawn = arrays[task.slide_id], stored("tma_cores"), stored("regions")
        return Job(
            Scan(task, array, arrays, config, maps[maps.tma_id == array], drawn[drawn.slide_id == task.slide_id]).run
        )

    plans, tasks = {}, {}
    for slide_id in arrays:
        names = [fact_name(kind, cohort, slide_id) for kind in ("slide", "regions")]
        needs = {name: facts.get(name) for name in [*names, fact_name("tissue", cohort, slide_id, "tissue")]}
        slide, drawn, tissue = needs.values()
        if drawn != REFUSED and (tissue or drawn):
            at, inputs = UnitId(STAGE, cohort, slide_id), {"tissue": tissue} if tissue else {}
            tasks[at] = SlideTask(lake.root, cohort, slide_id, json.loads(slide)[1] if slide else 0, inputs, {})
            plans[at] = Plan(content_key(shared, needs), partial(job, tasks[at]), needs, is_quick=True)
    return Work(
        lake,
        f"{cohort}: {STAGE}",
        plans,
        lambda at: at[:2] == (STAGE, cohort),
        lambda at, error: tasks[at].failure(STAGE, error),
        changed="the map, the annotations or the tma settings have changed",
    )
