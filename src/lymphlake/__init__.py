"""A data lake for lymphoma research."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from duckdb import DuckDBPyConnection


def connect(lake: str | PathLike[str] | None = None, snapshot: str | None = None) -> DuckDBPyConnection:
    """A DuckDB connection with the lake's views attached read-only, as of the latest commit or of `snapshot`.

    `lake` defaults to `$LYMPHLAKE_HOME`, else `./lake`. Connect again to see later commits.
    """
    from lymphlake.lake.store import Lake

    return Lake(lake, snapshot).connect()
