"""The ingest stages for tables: a cohort's files to Parquet, whenever their content or their settings change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from lymphlake.ingest.clinical.reader import read_clinical
from lymphlake.ingest.core_map import read_core_map
from lymphlake.ingest.expression.reader import read_expression
from lymphlake.ingest.features import feature_files, read_features
from lymphlake.ingest.folder import CohortFolder, named
from lymphlake.ingest.inventory import has_data, unread_files
from lymphlake.ingest.issues import Issues
from lymphlake.ingest.mutations import case_lists, read_mutations
from lymphlake.keys import content_key, file_hash
from lymphlake.lake.manifest import Unit, UnitId
from lymphlake.lake.parquet import Rows, store_table
from lymphlake.lake.store import Lake
from lymphlake.pipeline.forgotten import Forgotten
from lymphlake.pipeline.hashes import content_hashes
from lymphlake.pipeline.inbox import READERS_VERSION, is_arriving, note_started
from lymphlake.pipeline.settings import LakeSettings
from lymphlake.pipeline.work import RETRY, Done, Files

BOOKKEEPING = ("data_issues", "sources")


@dataclass(frozen=True)
class Kind:
    read: Callable[[CohortFolder, Sequence[Path], Issues], Mapping[str, Rows]]
    settings: set[str]
    """The sections of cohort.yaml that it reads."""


KINDS = {
    "clinical": Kind(read_clinical, {"clinical"}),
    "expression": Kind(read_expression, {"expression", "hgnc"}),
    "mutations": Kind(read_mutations, {"mutations", "hgnc"}),
    "features": Kind(read_features, {"features"}),
    "core_map": Kind(read_core_map, {"tma"}),
}


def file_groups(folder: CohortFolder, kind: str) -> dict[str, list[Path]]:
    """The files that stand or fall together: each feature file alone, and all those of any other kind."""
    if kind == "features":
        return {folder.label(path): [path] for path in feature_files(folder)}
    return {"": files} if (files := folder.tables(kind)) else {}


def open_folder(lake: Lake, cohort: str) -> CohortFolder | None:
    """None if it is gone, forgotten, or has a cohort.yaml that is refused. What is stored then stays as it is."""
    with Issues().catching():
        folder = CohortFolder(lake.inbox / cohort)
        _ = folder.config
        return None if Forgotten(lake, cohort).has("cohort") else folder
    return None


def store_tables(lake: Lake, cohort: str, tables: Mapping[str, Rows]) -> Files:
    """All that is read from a cohort's files passes through here, so that a forgotten patient never returns."""
    tables = Forgotten(lake, cohort).screened(tables)
    return {n: f for name, rows in tables.items() for n, f in store_table(lake.root, name, rows, cohort=cohort).items()}


def with_bookkeeping(
    lake: Lake,
    at: UnitId,
    key: str,
    new: Unit | None,
    hashes: Mapping[str, str],
    issues: Issues,
    statuses: Mapping[str | None, str] = {},
) -> Unit:
    """`new` with its issues and sources. If it is None the files were refused, and their last good version stays."""
    status = "ok"
    if new is None:
        old = lake.manifest().units.get(at, Unit(key))
        new = replace(old, files={table: file for table, file in old.files.items() if table not in BOOKKEEPING})
        status = "stale" if new.files else "refused"
    sources = pd.DataFrame({"kind": at.stage, "file": list(hashes), "sha256": list(hashes.values())})
    sources["status"] = [statuses.get(file, status) for file in hashes]
    files = store_tables(lake, at.owner, {"data_issues": issues.frame(), "sources": sources})
    return Unit(RETRY if issues.may_pass else key, new.files | files, new.provides)


def register(lake: Lake, cohort: str) -> Done:
    """Records the cohort, the settings that its views apply, and whatever is wrong with the folder as a whole."""
    settings, issues, at = LakeSettings.of(lake), Issues(), UnitId("cohort", cohort)
    if Forgotten(lake, cohort).has("cohort"):
        return Done()
    note_started(lake, cohort)
    synthetic, hashes = bool(len(lake.query("from cohorts where cohort = ? and synthetic", cohort))), {}
    with issues.catching():
        folder = CohortFolder(lake.inbox / cohort)
        synthetic = folder.config.synthetic
        hashes = {path.name: file_hash(path) for path in named(folder.root, "cohort.yaml", "cohort.yml")}
        for path in unread_files(folder):
            issues.add("info", folder.label(path), "is not read. If it should be, name it in cohort.yaml.")
        if not has_data(folder):
            issues.add(
                "error",
                None,
                "no file is recognised. Name them clinical*, expression*, mutations* or features*, put "
                "slides in slides/, or name the files in cohort.yaml.",
            )
    row = settings.clinical.model_dump() | {
        "synthetic": synthetic,
        "population": "neoplastic" if settings.nuclei.paper else settings.nuclei.population,
        "rr_follow_up_years": settings.models.relapse.follow_up_years,
        "settings": settings.model_dump_json(include={"nuclei", "embeddings", "ihc", "clinical"}),
    }
    key = content_key(READERS_VERSION, row, hashes, issues.found)
    if lake.manifest().units.get(at, Unit("")).key == key:
        return Done(current=1)
    markers = pd.DataFrame(settings.ihc.rows())
    new = Unit(key, store_tables(lake, cohort, {"cohorts": pd.DataFrame([row]), "ihc_markers": markers}))
    lake.commit({at: with_bookkeeping(lake, at, key, new, hashes, issues)})
    return Done(redone=1)


def ingest(lake: Lake, cohort: str, kind: str, heard: Issues | None = None, unattended: bool = False) -> Done:
    """`heard` collects how each column was read. An `unattended` run leaves files that are still being written."""
    if (folder := open_folder(lake, cohort)) is None:
        return Done()
    before, units, done = lake.manifest().of(kind, cohort), {}, Done()
    groups, helpers, lost = None, case_lists(folder) if kind == "mutations" else [], Issues()
    with lost.catching():
        helpers += (
            folder.configured(folder.config.hgnc) if folder.config.hgnc and "hgnc" in KINDS[kind].settings else []
        )
        groups = file_groups(folder, kind)
    if groups is None:  # cohort.yaml names a file that is not there: `register` says so, and nothing is erased
        return done
    paths = [*helpers, *(path for files in groups.values() for path in files)]
    if unattended and is_arriving(lake, cohort, paths):
        return done
    hashes = dict(zip(paths, content_hashes(lake, (cohort, kind), [[path] for path in paths]), strict=True))
    for item, files in groups.items():
        own = {folder.label(path): hashes[path] for path in [*files, *helpers]}
        key = content_key(READERS_VERSION, own, list(groups), folder.config.model_dump(include=KINDS[kind].settings))
        if item in before and before[item].key == key:
            done.current += 1
            continue
        at, issues, new = UnitId(kind, cohort, item), replace(heard or Issues(), found=[]), None
        with issues.catching(folder.label(files[0]) if len(files) == 1 else None):
            tables = KINDS[kind].read(folder, files, issues)
            if isinstance(clinical := tables.get("clinical"), pd.DataFrame):
                theirs = Forgotten(lake, cohort).places(clinical)
                issues.found = [issue for issue in issues.found if (issue.file, issue.row) not in theirs]
            new = Unit(key, store_tables(lake, cohort, tables))
        units[at] = with_bookkeeping(lake, at, key, new, own, issues)
        done.redone += 1
    lake.commit(units, remove=[UnitId(kind, cohort, item) for item in before if item not in groups])
    return done
