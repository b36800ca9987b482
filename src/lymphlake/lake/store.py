"""A lake on disk: opening it, reading it and committing to it."""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from filelock import FileLock

from lymphlake.keys import content_key
from lymphlake.lake.manifest import Manifest, Unit, UnitId, put_in_place, scratch_file

if TYPE_CHECKING:
    import pandas as pd

HOME_VARIABLE = "LYMPHLAKE_HOME"
SQL_FOLDER = Path(__file__).parents[1] / "sql"
DUCKDB_CONFIG: dict = {"autoinstall_known_extensions": False}

CATALOG_GRACE_S = 60
"""How long a superseded catalog stays, for a reader that has followed the link and not yet opened the file."""


def literal(text: str) -> str:
    """`text` as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


@cache
def _views_version() -> str:
    files = sorted([*SQL_FOLDER.glob("*.sql"), *Path(__file__).with_name("tables").glob("*.py")])
    return content_key([file.read_text(encoding="utf-8") for file in files])


class Lake:
    """The lake at `root`, else at `$LYMPHLAKE_HOME`, else `./lake`. It is created on first use."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get(HOME_VARIABLE) or "lake").expanduser().resolve()
        self.inbox = self.root / "inbox"
        self._manifest_file, self._link = self.root / "manifest.json", self.root / "lake.duckdb"
        if not self._manifest_file.exists():
            self.inbox.mkdir(parents=True, exist_ok=True)
            with self._lock():
                if not self._manifest_file.exists():
                    Manifest().save(self._manifest_file)

    def _lock(self) -> FileLock:
        return FileLock(self.root / ".lock")

    def manifest(self) -> Manifest:
        return Manifest.load(self._manifest_file)

    def commit(self, units: Mapping[UnitId, Unit], remove: Iterable[UnitId] = ()) -> None:
        """Replaces and removes units, all at once or not at all. Readers are never blocked."""
        from lymphlake.lake.tables import TABLES

        with self._lock():
            manifest = self.manifest()
            before = dict(manifest.units)
            for at in remove:
                manifest.units.pop(at, None)
            manifest.units.update(units)
            manifest.drop_outdated()
            if manifest.units == before:
                return
            for at, old in before.items():
                kept = manifest.units.get(at, Unit("")).files
                for table, file in old.files.items():
                    if TABLES[table].keeps_history and kept.get(table) != file:
                        manifest.history[table] = list(dict.fromkeys([*manifest.history.get(table, []), file]))
            manifest.commit += 1
            manifest.save(self._manifest_file)
            self._publish(manifest)

    def _catalog(self, manifest: Manifest) -> Path:
        """A catalog holds absolute paths and this release's SQL, so a moved lake or an upgrade names a new one."""
        return self.root / "catalogs" / f"{content_key(self.root, _views_version())[:12]}-{manifest.commit}.duckdb"

    def _is_published(self, manifest: Manifest) -> bool:
        return self._link.resolve() == self._catalog(manifest) and self._link.exists()

    def _publish(self, manifest: Manifest) -> None:
        from lymphlake.lake.catalog import build_catalog

        catalog, previous = self._catalog(manifest), self._link.resolve()
        with scratch_file(catalog.parent) as scratch:
            if previous.name.split("-")[0] == catalog.name.split("-")[0] and previous.exists():
                shutil.copyfile(previous, scratch)
                os.utime(previous)
            build_catalog(scratch, self.root, manifest)
            scratch.chmod(0o444)
            put_in_place(scratch, catalog)
        with scratch_file(self.root) as scratch:
            scratch.symlink_to(catalog.relative_to(self.root))
            scratch.replace(self._link)
        for old in catalog.parent.glob("*.duckdb"):
            if old != catalog and old.stat().st_mtime < time.time() - CATALOG_GRACE_S:
                old.unlink()

    def connect(self) -> duckdb.DuckDBPyConnection:
        """The views as of the latest commit, read-only. Temporary tables can be made beside them."""
        manifest = self.manifest()
        if not self._is_published(manifest):
            with self._lock():
                if not self._is_published(manifest := self.manifest()):
                    self._publish(manifest)
        connection = duckdb.connect(config=DUCKDB_CONFIG)
        connection.execute(f"attach {literal(str(self._catalog(manifest)))} as lake (read_only); use lake")
        return connection

    def query(self, sql: str, *parameters: object) -> "pd.DataFrame":
        with self.connect() as connection:
            return connection.execute(sql, parameters).df()
