"""`lymphlake forget`: taking a cohort or a patient out of every file that the lake has written."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lymphlake.errors import Refusal
from lymphlake.lake.manifest import Manifest, UnitId
from lymphlake.lake.parquet import read_parquet, store_table
from lymphlake.lake.snapshots import with_snapshots
from lymphlake.lake.store import Lake
from lymphlake.lake.upkeep import free
from lymphlake.pipeline.analyses.inventory import is_of_models
from lymphlake.pipeline.forgotten import EMPTIED, Forgotten, is_in

DERIVED_FOLDERS = ("report", "slurm", "cache/done", "cache/seen")
SHOWN = ("patients", "clinical_other", "features", "samples", "mutations", "slides", "tma_cores", "regions", "tiles")
THEIR_REGIONS = """
    select slide_id, region_id from regions where cohort = $1 and patient_id = $2
    union select slide_id, region_id from region_cores where cohort = $1 and $2 in (annotated_id, mapped_id)"""


@dataclass
class Erasure:
    lake: Lake
    cohort: str
    patient: str | None

    def _count(self, version: Lake, view: str, cohort_column: str = "cohort") -> int:
        query = f"select count(*) as n from {view} where {cohort_column} = $1 and ($2::text is null or patient_id = $2)"
        return int(version.query(query, self.cohort, self.patient).n[0])

    def _holdings(self, version: Lake) -> dict[str, int]:
        counts = {view: self._count(version, view) for view in (*SHOWN, "nuclei", "ihc_cells")}
        counts |= {view: self._count(version, view, "eval_cohort") for view in ("predictions", "predictions_history")}
        return {view: count for view, count in counts.items() if count}

    def statement(self) -> Iterator[str]:
        """What will be erased. A name that the lake has never held is refused, since it is likely mistyped."""
        versions = {version.snapshot: self._holdings(version) for version in with_snapshots(self.lake)}
        forgotten = Forgotten(self.lake, self.cohort)
        if self.patient is None:
            owners = {at.owner for version in with_snapshots(self.lake) for at in version.manifest().units}
            is_known = self.cohort in owners or forgotten.has("cohort")
        else:
            is_known = forgotten.has("patient", self.patient)
        if not is_known and not any(versions.values()):
            who = "such cohort" if self.patient is None else f"patient {self.patient} in this cohort"
            raise Refusal(f"{self.cohort}: the lake has no {who}. Names are exact, letter case too.")
        for snapshot, counts in versions.items():
            if counts:
                where = "Rows" if snapshot is None else f"In the snapshot {snapshot}"
                yield f"{where}: {', '.join(f'{count:,} of {view}' for view, count in counts.items())}."
        fitted = self.lake.query(
            "select distinct analysis from analysis_patients where eval_cohort = $1 and protocol = 'cross_validated' "
            "and excluded_because is null and ($2::text is null or patient_id = $2) order by all",
            self.cohort,
            self.patient,
        )
        if len(fitted):
            yield f"The models of {', '.join(fitted.analysis)}, in snapshots too."
        yield "Whatever was derived from those, superseded files, the lake's report, and Dagster's run history."
        twins = self.lake.query("from shared_patients where cohort = ? and patient_id = ?", self.cohort, self.patient)
        for twin in twins.itertuples():
            yield f"NOT erased: {twin.other_patient_id} of {twin.other_cohort}, who seems to be the same person."
        yield "NOT erased: your own files, and any report, export or backup made from the lake."

    def _note(self, forgotten: Forgotten) -> None:
        if self.patient is None:
            forgotten.add("cohort")
            return
        forgotten.add("patient", [self.patient])
        for version in with_snapshots(self.lake):
            for kind in ("sample", "slide"):
                query = f"select {kind}_id as name from {kind}s where cohort = ? and patient_id = ?"
                forgotten.add(kind, version.query(query, self.cohort, self.patient).name)

    def _erase_from(self, version: Lake, forgotten: Forgotten) -> None:
        regions = {"\n".join(pair) for pair in version.query(THEIR_REGIONS, self.cohort, self.patient).to_numpy()}
        shared_slides = {region.rpartition("\n")[0] for region in regions}
        places = forgotten.places(version.query("from stored.clinical where cohort = ?", self.cohort))

        def kept(table: str, rows: pa.Table) -> pa.Table:
            if self.patient is None:
                names = [name for name in ("cohort", "eval_cohort", "analysis") if name in rows.column_names]
                return rows.filter(~np.any([is_in(rows[name], [self.cohort]) for name in names], axis=0))
            if "region_id" in rows.column_names and table not in EMPTIED:
                keys = pc.binary_join_element_wise(rows["slide_id"], rows["region_id"], "\n")
                rows = rows.filter(~is_in(keys, regions))
            return forgotten.without(table, rows, places)

        def rewritten(table: str, file: str) -> str | None:
            path: Path = self.lake.root / file
            if all(kept(table, part).equals(part) for part in read_parquet(path, table)):
                return file
            return store_table(self.lake.root, table, (kept(table, p) for p in read_parquet(path, table))).get(table)

        def may_hold(at: UnitId) -> bool:
            """Most of a lake's bytes are of other slides, and of other cohorts, and need not be read."""
            if at.owner in other_cohorts and not is_of_models(at.stage):
                return False
            return at.owner != self.cohort or at.item not in other_slides

        other_cohorts = set(version.query("from cohorts where cohort != ?", self.cohort).cohort)
        other_slides = set(version.query("from slides where cohort = ?", self.cohort).slide_id) - shared_slides
        with version.editing() as manifest:
            manifest.units = {
                at: unit
                for at, unit in manifest.units.items()
                if at.owner != self.cohort or not (self.patient is None or forgotten.has("slide", at.item))
            }
            files = {(t, f) for at, unit in manifest.units.items() if may_hold(at) for t, f in unit.files.items()}
            files |= {(table, file) for table, earlier in manifest.history.items() for file in earlier}
            self._swap(manifest, {file: rewritten(table, file) for table, file in files}, forgotten, version)

    def _swap(self, manifest: Manifest, new: dict[str, str | None], forgotten: Forgotten, version: Lake) -> None:
        """A snapshot keeps a fit's figures, which are about no one person. The lake as it is now refits."""

        def is_theirs(fact: str) -> bool:
            _, *rest = fact.split("\n")
            return rest[:1] == [self.cohort] and any(forgotten.has("slide", part) for part in rest[1:2])

        for at, unit in list(manifest.units.items()):
            files = {table: after for table, file in unit.files.items() if (after := new.get(file, file))}
            used_them = files.get("analysis_patients") != unit.files.get("analysis_patients")
            if used_them:
                files.pop("frozen_models", None)
            if (used_them and version.snapshot is None) or (unit.files and not files and self.patient is None):
                del manifest.units[at]
                continue
            provides = {n: now for n, v in unit.provides.items() if not is_theirs(n) and (now := new.get(v, v))}
            needs = {name: value and new.get(value, value) for name, value in unit.needs.items()}
            manifest.units[at] = replace(unit, files=files, provides=provides, needs=needs)
        manifest.history = {
            table: [after for file in earlier if (after := new[file])] for table, earlier in manifest.history.items()
        }
        manifest.drop_outdated()

    def run(self) -> None:
        """The caller must be writing alone. If this is cut off, the same call finishes it."""
        self._note(forgotten := Forgotten(self.lake, self.cohort))
        for version in with_snapshots(self.lake):
            self._erase_from(version, forgotten)
        if self.patient is None and (link := self.lake.inbox / self.cohort).is_symlink():
            link.unlink()
        for folder in DERIVED_FOLDERS:
            shutil.rmtree(self.lake.root / folder, ignore_errors=True)
        free(self.lake, 0, spare_readers=False)
