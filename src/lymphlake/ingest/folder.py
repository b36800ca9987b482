"""Which file in a cohort's folder is what."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from lymphlake.errors import Refusal
from lymphlake.ingest.config import CohortConfig, TableConfig

TEMPORARY = re.compile(
    r"^(\.|~\$|__MACOSX$|Thumbs\.db$|desktop\.ini$)|(~|\.(tmp|part|partial|filepart|crdownload))$", re.I
)
TABLE = re.compile(r"\.(csv|tsv|txt|tab|xlsx|xlsm|xls|ods|parquet|gct|maf|results|fpkm_tracking)(\.gz)?$", re.I)

# For each kind, the first group of patterns that matches anything decides.
CBIOPORTAL = ("data_clinical_patient.*", "data_clinical_sample.*")
PATTERNS: dict[str, list[tuple[str, ...]]] = {
    "clinical": [
        CBIOPORTAL,
        ("clinical_data_cleaned.*",),
        ("clinical*",),
        ("*clinical*", "outcomes*", "patients*", "*characteristics*"),
        ("*series_matrix*",),
    ],
    "expression": [
        ("expression*",),
        ("data_mrna*", "data_expression*", "data_rna_seq*"),
        ("*expression*", "*fpkm*", "*tpm*", "*log2*", "*counts*", "*.gct*", "*.genes.results*", "*series_matrix*"),
    ],
    "mutations": [("mutations*",), ("data_mutations*",), ("*.maf*",)],
    "features": [("features*",)],
    "core_map": [("cores*", "core.*")],
}


def visible(folder: Path) -> list[Path]:
    """The entries of `folder`, less hidden files and those that are still being copied."""
    return sorted(path for path in folder.iterdir() if not TEMPORARY.search(path.name)) if folder.is_dir() else []


def walk(path: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every visible file at or under `path`, through links but never in a circle."""
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in _above:
        for entry in visible(path):
            yield from walk(entry, _above | {real})


def named(folder: Path, *patterns: str) -> list[Path]:
    """The entries of `folder` that match a pattern, in any letter case."""
    return [path for path in visible(folder) if any(fnmatch(path.name.lower(), pattern) for pattern in patterns)]


def table_stem(path: Path) -> str:
    return TABLE.sub("", path.name)


class CohortFolder:
    def __init__(self, root: Path) -> None:
        if not visible(root):
            raise Refusal(f"{root}: is not a folder, or is empty. If it is on a share, mount that again.")
        if lost := [path.name for path in visible(root) if not path.exists()]:
            raise Refusal(f"{lost[0]}: is a link that leads nowhere. Mount its share again, or remove the link.")
        self.root = root.resolve()

    @cached_property
    def config(self) -> CohortConfig:
        return CohortConfig.load(next(iter(named(self.root, "cohort.yaml", "cohort.yml")), self.root / "cohort.yaml"))

    def label(self, path: Path) -> str:
        """How a file is named in messages and ids."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def under(self, folder: str, *patterns: str) -> list[Path]:
        """What matches `patterns` in a top-level folder."""
        return [path for parent in named(self.root, folder) for path in named(parent, *patterns)]

    def configured(self, name: str) -> list[Path]:
        path = self.root / Path(name).expanduser()
        found = [path] if path.exists() else sorted(map(Path, glob.glob(name, root_dir=self.root)))  # noqa: PTH207
        if not found:
            raise Refusal(f"cohort.yaml: names the file {name}, which does not exist.")
        return [self.root / path for path in found]

    def tables(self, kind: str) -> list[Path]:
        """The files that hold one kind of table."""
        section = getattr(self.config, kind, None)
        if isinstance(section, TableConfig) and section.file:
            paths = [path for name in section.file for path in self.configured(name)]
            return [file for path in paths for file in walk(path) if file == path or TABLE.search(file.name)]
        places = [self.root, *named(self.root, "tma")] if kind == "core_map" else [self.root]
        # Beside cBioPortal's files, supplements name the patients in other ways: they are read only when asked for.
        groups = PATTERNS[kind][:2] if named(self.root, *CBIOPORTAL) else PATTERNS[kind]
        for patterns in groups:
            paths = [path for place in places for path in named(place, *patterns)]
            paths = [path for path in paths if kind == "features" or not path.name.lower().startswith("features")]
            if files := [
                f for path in paths for f in walk(path) if TABLE.search(f.name) and "zscore" not in f.name.lower()
            ]:
                return files
        return []
