"""Blocks of predictors, read from the views. Each has a row for every patient who has that kind of data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from lymphlake.errors import Refusal
from lymphlake.ingest.cells import Notation, squashed
from lymphlake.ingest.genes import spelled
from lymphlake.ingest.text import TableFile
from lymphlake.lake.tables.images import CELL_METHOD
from lymphlake.models.transcriptome.scales import to_log2

KEY = ["cohort", "patient_id"]
IPI_INPUTS = {
    "age_years": "age_over_60",
    "ecog": "ecog_2_plus",
    "stage": "stage_advanced",
    "extranodal_sites": "extranodal_2_plus",
}
STAINS = {f"{marker}_percent": f"{marker}_positive" for marker in ("myc", "bcl2", "bcl6")}
OTHER_CLINICAL = [
    "ldh_elevated",
    "cd10_positive",
    "mum1_positive",
    "hans_gcb",
    "myc_rearranged",
    "bcl2_rearranged",
    "bcl6_rearranged",
]
PAPER_GROUPS = ["ipi_group_recorded", "r_ipi_group_recorded"]
MIN_MUTATED = 3
ROWS_AT_ONCE = 1 << 20


def frame(connection: DuckDBPyConnection, select: str, cohorts: Sequence[str], *parameters: object) -> pd.DataFrame:
    query = f"select * from ({select}) where cohort in ? order by cohort, patient_id"
    return connection.execute(query, [*parameters, list(cohorts)]).df().set_index(KEY)


def numbers(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(table.to_numpy(float, na_value=np.nan), table.index, table.columns)


def cox_clinical_columns(predictors: pd.DataFrame) -> list[str]:
    """DLBCL-Morph's 17 where a cohort has them all; else the IPI's inputs, and whichever of the others it has."""
    known = predictors.notna().mean()
    finest = [value if known[value] >= 0.8 * known[flag] else flag for value, flag in (IPI_INPUTS | STAINS).items()]
    return [name for name in [*finest, *OTHER_CLINICAL, "ipi", *PAPER_GROUPS] if known[name] >= 0.5]


def named_predictors(connection: DuckDBPyConnection, cohorts: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
    """The columns of `clinical_other` that the user has named: as numbers, or else one-hot."""
    other, parts = frame(connection, "select * from clinical_other", cohorts), []
    for name in names:
        texts = other.value[other.column.map(squashed) == squashed(name)].groupby(KEY).first()
        values = texts.map(Notation.of(texts).number)
        parts.append(
            values.rename(name)
            if values.notna().mean() > 0.9
            else pd.get_dummies(texts.str.casefold(), name, ": ", dtype=float)
        )
    return pd.concat(parts, axis=1)


def _features(connection: DuckDBPyConnection, cohorts: Sequence[str]) -> str:
    """A temporary copy of the view, which is costly and is read for every set. A connection serves one study."""
    if not connection.execute("from duckdb_tables() where temporary and table_name = 'own_features'").fetchall():
        connection.execute("create temporary table own_features as from features where cohort in ?", [list(cohorts)])
    return "own_features"


def feature_set(connection: DuckDBPyConnection, cohorts: Sequence[str], name: str) -> pd.DataFrame:
    # In single precision, so that the order in which a sum was taken cannot change a fit.
    source = _features(connection, cohorts)
    select = f"select cohort, patient_id, feature, value::float as rounded from {source} where feature_set = ?"
    long = frame(connection, select, cohorts, name)
    wide = (
        long.set_index("feature", append=True)
        .rounded.unstack()
        .astype(float)
        .dropna(how="all")
        .dropna(axis=1, how="all")
    )
    wide.columns.name = None
    return wide


def measurement(connection: DuckDBPyConnection, cohorts: Sequence[str], name: str) -> dict[str, list[str]]:
    """For each column of a block, its units, and the weights and method that measured it."""
    if name == "tiles":
        query = "select distinct 'bag', weights from tile_embeddings where cohort in ? order by all"
    else:
        source = _features(connection, cohorts)
        query = (
            f"select distinct feature, concat_ws(', ', unit, measured_by || ' with method {CELL_METHOD}') "
            f"from {source} where feature_set = ? order by all"
        )
    found: dict[str, list[str]] = {}
    for column, how in connection.execute(query, [list(cohorts) if name == "tiles" else name]).fetchall():
        found.setdefault(column, []).append(how)
    return found


def mutations(
    connection: DuckDBPyConnection, cohorts: Sequence[str], genes: Sequence[str] | None = None
) -> pd.DataFrame:
    """0 or 1, for the sequenced patients: by default, in the genes that are mutated in at least three."""
    select = """
        select cohort, patient_id, gene, mutated::int as mutated from mutation_status
        where mutated is not null and gene in (
            select gene from mutations where mutated and cohort in ? group by gene having count(distinct sample_id) >= ?
        )"""
    long = frame(connection, select, cohorts, list(cohorts), MIN_MUTATED if genes is None else 1)
    wide = long.set_index("gene", append=True).mutated.unstack().astype(float)
    return wide if genes is None else wide.reindex(columns=genes)


def gene_list(file: Path) -> list[str]:
    if not file.is_file():
        raise Refusal(f"lake.yaml: models.expression.genes names {file}, which does not exist.")
    return [spelled(row[0]) for row in TableFile(file, file.name).rows() if row]


def log_expression(connection: DuckDBPyConnection, cohort: str, genes: Sequence[str] | None = None) -> pd.DataFrame:
    """Patients by genes, in log2; of `genes`, those that the cohort has."""
    patients = frame(connection, "select * from samples where assay = 'expression' and is_primary", [cohort])
    names = connection.execute(
        "select distinct gene, unit from expression where cohort = ? order by gene", [cohort]
    ).df()
    connection.register("row_of", patients.reset_index().reset_index(names="i")[["sample_id", "i"]])
    connection.register("column_of", names.reset_index(names="j")[["gene", "j"]])
    query = (
        "select i, j, value::float from expression join row_of using (sample_id) join column_of using (gene) "
        "where cohort = ?"
    )
    values = np.full((len(patients), len(names)), np.nan, np.float32)
    for batch in connection.sql(query, params=[cohort]).to_arrow_reader(ROWS_AT_ONCE) if values.size else ():
        row, column, value = (array.to_numpy() for array in batch.columns)
        values[row, column] = value
    matrix = pd.DataFrame(
        to_log2(values, names.unit[0]) if values.size else values, patients.index, names.gene.to_numpy()
    )
    return matrix if genes is None else matrix.loc[:, matrix.columns.isin(genes)]


def bags(connection: DuckDBPyConnection, cohorts: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each patient's tile embeddings as one array, and the tile that each row of those arrays is."""
    where = "from tile_embeddings where patient_id is not null and cohort in ?"
    tiles = connection.execute(
        f"select cohort, patient_id, slide_id, tile_id {where} order by all", [list(cohorts)]
    ).df()
    connection.register("row_of", tiles.drop(columns="patient_id").reset_index(names="i"))
    query = "select i, embedding from tile_embeddings join row_of using (cohort, slide_id, tile_id)"
    vectors = np.empty((0, 0), np.float32)
    for batch in connection.sql(query).to_arrow_reader(ROWS_AT_ONCE // 64) if len(tiles) else ():
        part = batch["embedding"].flatten().to_numpy().reshape(len(batch), -1)
        vectors = vectors if vectors.size else np.empty((len(tiles), part.shape[1]), np.float32)
        vectors[batch["i"].to_numpy()] = part
    sizes = tiles.groupby(KEY, sort=False).size()
    arrays = np.empty(len(sizes), object)
    for row, bag in enumerate(np.split(vectors, sizes.cumsum())[:-1]):
        arrays[row] = bag
    return pd.DataFrame({"bag": arrays}, sizes.index), tiles.set_index(KEY)
