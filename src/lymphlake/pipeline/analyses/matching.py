"""A new cohort's data in a frozen model's columns. It is refused unless named and measured as the model's were."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from lymphlake.ingest.issues import some
from lymphlake.lake.parquet import read_parquet
from lymphlake.models.frozen import Frozen
from lymphlake.models.saving import from_bytes
from lymphlake.models.transcriptome.harmonise import MIN_COHORT
from lymphlake.models.transcriptome.scales import within_sample_ranks
from lymphlake.models.validation.data import CannotFit, Inputs
from lymphlake.pipeline.analyses import blocks
from lymphlake.pipeline.analyses.study import BLOCK_NAMES, Study, has_all

CLINICAL_BLOCKS = ("clinical", "baseline")


def stored_content(file: Path) -> bytes:
    return next(read_parquet(file, "frozen_models"))["content"][0].as_py()


@lru_cache(maxsize=8)
def stored_model(file: Path) -> Frozen:
    return from_bytes(stored_content(file))


def _genes(frozen: Frozen, name: str, study: Study, notes: list[str]) -> pd.DataFrame:
    table, chosen = study.block("log_expression"), getattr(frozen.estimator, "genes", frozen.columns[name])
    share, least = chosen.isin(table.columns).mean(), frozen.settings.expression.min_gene_share
    if share < least:
        raise CannotFit(f"it has {share:.0%} of the model's {len(chosen):,} genes, and {least:.0%} are needed.")
    notes.append(f"It has {share:.0%} of the model's {len(chosen):,} genes.")
    is_ranked = name == "expression" or len(table) < MIN_COHORT
    if is_ranked and frozen.in_counts != ("counts" in study.expression_units):
        raise CannotFit(
            "only one side's expression is in counts, which rank long genes higher. Give both as FPKM or TPM."
        )
    table = table.reindex(columns=frozen.columns[name])
    return within_sample_ranks(table) if name == "expression" else table


def _block(frozen: Frozen, name: str, study: Study, notes: list[str], impute: bool) -> pd.DataFrame:
    wanted = frozen.columns[name]
    if name in ("expression", "log_expression"):
        return _genes(frozen, name, study, notes)
    if name == "mutations":
        table = blocks.mutations(study.connection, study.cohorts, list(wanted))
        if (share := table.notna().any().mean()) < frozen.settings.expression.min_gene_share:
            raise CannotFit(f"its mutation files name only {share:.0%} of the model's {len(wanted)} genes.")
        return table
    table = study.predictors if name == "clinical" else study.block(name)
    if name == "baseline":
        table = study.predictors.combine_first(table)
    used = [column for column in wanted if ": " not in column or name != "baseline"]  # a one-hot level may be absent
    lacking = [column for column in used if column not in table or table[column].isna().all()]
    if len(lacking) > len(used) / 2 * (impute and name in CLINICAL_BLOCKS):
        raise CannotFit(f"it lacks {some(lacking)}." if len(table) else f"it has no {BLOCK_NAMES.get(name, name)}.")
    for column, how in ((c, study.measurement(name).get(c)) for c in wanted):
        if how != (ours := frozen.measured[name].get(column)):
            theirs, trained = ("; ".join(hows or ()) or "no unit" for hows in (how, ours))
            raise CannotFit(f"its {column} is measured otherwise: ({theirs}), against ({trained}).")
    return table.reindex(columns=wanted).dropna(how="all")


def inputs_for(frozen: Frozen, study: Study, notes: list[str], impute: bool = False) -> Inputs:
    """Each block, with its own patients. With `impute`, up to half of the clinical columns may be wholly absent."""
    return {name: _block(frozen, name, study, notes, impute) for name in frozen.columns}


def complete(inputs: Inputs) -> tuple[pd.Index, Inputs]:
    """The patients who have every block, and their rows."""
    patients = next(iter(inputs.values())).index
    patients = patients[has_all(patients, inputs)]
    return patients, {name: table.loc[patients] for name, table in inputs.items()}
