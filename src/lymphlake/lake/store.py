"""A lake on disk: opening it, reading it and committing to it."""

import fcntl
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from filelock import FileLock

from lymphlake.errors import Refusal
from lymphlake.keys import content_key
from lymphlake.lake.files import replacing, scratch_file, scratch_name
from lymphlake.lake.manifest import Manifest, Unit, UnitId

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


def is_open(catalog: Path) -> bool:
    """Whether a client in another process holds it. Every DuckDB client keeps a shared lock on what it has opened."""
    try:
        with ExitStack() as stack:
            catalog.chmod(0o644)
            stack.callback(catalog.chmod, 0o444)
            fcntl.lockf(stack.enter_context(catalog.open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:  # another user's file cannot be tried, and is kept
        return True
    return False


class Lake:
    """The lake at `root`, else at `$LYMPHLAKE_HOME`, else `./lake`. It is created on first use.

    With `snapshot`, it is the lake as it was when that snapshot was taken.
    """

    def __init__(self, root: str | os.PathLike[str] | None = None, snapshot: str | None = None) -> None:
        self.root = Path(root or os.environ.get(HOME_VARIABLE) or "lake").expanduser().resolve()
        self.inbox, self.snapshot = self.root / "inbox", snapshot
        if not (self.root / "manifest.json").exists():
            self.inbox.mkdir(parents=True, exist_ok=True)
            with self.lock():
                if not (self.root / "manifest.json").exists():
                    Manifest().save(self.root / "manifest.json")
        if snapshot is not None and snapshot not in self.snapshots():
            raise Refusal(f"{snapshot}: no such snapshot. There are: {', '.join(self.snapshots()) or 'none'}.")
        self.folder = self.root if snapshot is None else self.root / "snapshots" / snapshot
        self._manifest_file, self._link = self.folder / "manifest.json", self.folder / "lake.duckdb"

    def snapshots(self) -> list[str]:
        return sorted(file.parent.name for file in self.root.glob("snapshots/*/manifest.json"))

    def lock(self) -> FileLock:
        """Held for the moment that a commit takes."""
        return FileLock(self.root / ".lock")

    @contextmanager
    def writing(self, alone: bool = False) -> Iterator[None]:
        """Any number of runs may write at once. What erases files does so `alone`, once they have ended."""
        with (self.root / ".writers.lock").open("a+") as stream:
            mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
            try:
                fcntl.flock(stream, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for {'a run' if alone else 'gc or forget'} to end.", file=sys.stderr, flush=True)
                fcntl.flock(stream, mode)
            yield

    def manifest(self) -> Manifest:
        return Manifest.load(self._manifest_file)

    def commit(self, units: Mapping[UnitId, Unit], remove: Iterable[UnitId] = ()) -> None:
        """Replaces and removes units, all at once or not at all. Readers are never blocked."""
        from lymphlake.lake.tables import TABLES

        with self.editing() as manifest:
            before = dict(manifest.units)
            for at in remove:
                manifest.units.pop(at, None)
            manifest.units.update(units)
            manifest.drop_outdated()
            for table in (name for name, table in TABLES.items() if table.keeps_history):
                earlier = [
                    *manifest.history.get(table, []),
                    *(u.files[table] for u in before.values() if table in u.files),
                ]
                current = {unit.files.get(table) for unit in manifest.units.values()}
                if superseded := [file for file in dict.fromkeys(earlier) if file not in current]:
                    manifest.history[table] = superseded
                else:
                    manifest.history.pop(table, None)

    @contextmanager
    def editing(self) -> Iterator[Manifest]:
        """The manifest, which is committed as the block leaves it."""
        with self.lock():
            before = self.manifest()
            yield (manifest := self.manifest())
            if manifest == before:
                return
            manifest.commit += 1
            # The catalog comes first, so that a full disk stops the commit before anything has changed.
            self._build(manifest, before)
            for file in before.all_files() - manifest.all_files():
                with suppress(FileNotFoundError):
                    os.utime(self.root / file)  # gc counts a file's age from when it was superseded
            manifest.save(self._manifest_file)
            self._point_at(manifest)

    def _catalog(self, manifest: Manifest) -> Path:
        """A catalog holds absolute paths and this release's SQL, so a moved lake or an upgrade names a new one."""
        return self.folder / "catalogs" / f"{content_key(self.root, _views_version())[:12]}-{manifest.commit}.duckdb"

    def _is_published(self, manifest: Manifest) -> bool:
        return self._link.resolve() == self._catalog(manifest) and self._link.exists()

    def _build(self, manifest: Manifest, before: Manifest | None = None) -> None:
        from lymphlake.lake.catalog import empty_catalog, update_catalog

        with replacing(self._catalog(manifest)) as scratch:
            if before and self._is_published(before):
                shutil.copyfile(self._catalog(before), scratch)
                os.utime(self._catalog(before))
            else:
                scratch.write_bytes(empty_catalog())
                before = Manifest()
            try:
                update_catalog(scratch, self.root, before, manifest)
            except (duckdb.OperationalError, duckdb.FatalException, duckdb.InvalidInputException) as error:
                raise Refusal(
                    f"{self.root}: the views cannot be published. If the disk is not full, run `lymphlake verify`. "
                    f"({str(error).splitlines()[0]})"
                ) from error
            scratch.chmod(0o444)

    def _point_at(self, manifest: Manifest) -> None:
        with scratch_file(self.folder) as scratch:
            scratch.symlink_to(self._catalog(manifest).relative_to(self.folder))
            scratch.replace(self._link)
        for old in self.superseded_catalogs():
            if old.stat().st_mtime < time.time() - CATALOG_GRACE_S and not is_open(old):
                old.unlink()

    def superseded_catalogs(self) -> list[Path]:
        current = self._link.resolve()
        return [file for file in self.folder.glob("catalogs/*.duckdb") if file != current]

    def connect(self) -> duckdb.DuckDBPyConnection:
        """The views as of the latest commit, read-only. Temporary tables can be made beside them."""
        manifest = self.manifest()
        if not self._is_published(manifest):
            with self.lock():
                if not self._is_published(manifest := self.manifest()):
                    self._build(manifest)
                    self._point_at(manifest)
        connection = duckdb.connect(config=DUCKDB_CONFIG | {"temp_directory": str(scratch_name(self.root))})
        connection.execute(f"attach {literal(str(self._catalog(manifest)))} as lake (read_only); use lake")
        return connection

    def query(self, sql: str, *parameters: object) -> pd.DataFrame:
        with self.connect() as connection:
            return connection.execute(sql, parameters).df()
