"""Which of a cohort's files some reader takes, and which none does."""

from pathlib import Path

from lymphlake.ingest.annotations import annotation_files
from lymphlake.ingest.features import feature_files
from lymphlake.ingest.folder import PATTERNS, CohortFolder, named, visible
from lymphlake.ingest.slides import WHOLE_SLIDE, slide_maps


def _data(folder: CohortFolder) -> list[Path]:
    tables = [path for kind in PATTERNS for path in folder.tables(kind)]
    images = named(folder.root, "slides", "tma", "patches", *(f"*{suffix}" for suffix in WHOLE_SLIDE))
    return [*tables, *feature_files(folder), *annotation_files(folder), *images]


def has_data(folder: CohortFolder) -> bool:
    return bool(_data(folder))


def unread_files(folder: CohortFolder) -> list[Path]:
    """The top-level entries that are not read, and hold nothing that is."""
    read = [*_data(folder), *slide_maps(folder), *named(folder.root, "cohort.y*ml", "case_lists")]
    read += folder.configured(folder.config.hgnc) if folder.config.hgnc else []
    tops = {Path(folder.label(path)).parts[0] for path in read}
    return [path for path in visible(folder.root) if path.name not in tops]
