"""A cohort's clinical files as one row a patient."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.ingest.cells import squashed
from lymphlake.ingest.clinical.derive import Patients, derive
from lymphlake.ingest.clinical.geo import is_series_matrix, read_characteristics
from lymphlake.ingest.clinical.table import read_table
from lymphlake.ingest.clinical.vocabulary import match
from lymphlake.ingest.config import ClinicalConfig
from lymphlake.ingest.folder import CohortFolder
from lymphlake.ingest.issues import Issues, some
from lymphlake.ingest.sheet import Sheet, read_sheet
from lymphlake.ingest.text import TableFile

PLACE = ["source_file", "source_row"]
TIED = [{"os_years", "os_event", "days_to_death", "death_date"}, {"pfs_years", "pfs_event", "progression_date"}]


def _sheet(file: TableFile, config: ClinicalConfig, issues: Issues) -> Sheet:
    if is_series_matrix(file):
        return read_characteristics(file)
    named = {squashed(header) for header in config.columns.values()}
    return read_sheet(file, issues, lambda header: squashed(header) in named or bool(match(header)), config.decimal)


def _one_row_each(rows: pd.DataFrame, repeats_are_usual: bool, issues: Issues) -> pd.DataFrame:
    """A patient's rows are merged. Whatever they disagree on is left unknown."""
    groups = rows.groupby("patient_id", sort=False)
    patients, differing = groups.first().astype(object), groups.nunique().drop(columns=PLACE) > 1
    repeats = rows[rows.duplicated(["patient_id", "source_file"])]
    for row in repeats[~repeats.patient_id.map(differing.any(axis=1)).astype(bool)].itertuples():
        message = f"patient {row.patient_id} is a duplicate of an earlier row. They agree, and are merged."
        issues.add("info" if repeats_are_usual else "warning", row.source_file, message, row.source_row)
    for patient, differs in differing[differing.any(axis=1)].iterrows():
        names = set(differs.index[differs])
        last = groups.get_group(patient).iloc[-1]
        message = (
            f"patient {patient} has duplicate rows that disagree on {some(sorted(names))}, which is left unknown. "
            "Keep one row."
        )
        issues.add("error", last.source_file, message, last.source_row)
        names |= {name for tied in TIED if tied & names for name in tied}
        patients.loc[patient, patients.columns.intersection(list(names))] = None
    return patients


def read_clinical(folder: CohortFolder, files: Sequence[Path], issues: Issues) -> dict[str, pd.DataFrame]:
    config = folder.config.clinical
    sheets = [_sheet(TableFile(file, folder.label(file), config.sheet), config, issues) for file in files]
    for header in [*config.columns.values(), *(config.columns.get(name, name) for name in config.where)]:
        if not any(sheet.find(header) for sheet in sheets):
            raise Refusal(
                f'cohort.yaml: names the column "{header}", but the table has only {some(sheets[0].cells, 30)}.'
            )
    filtered = [any(sheet.find(config.columns.get(name, name)) for name in config.where) for sheet in sheets]
    tables = [read_table(sheet, config, issues) for sheet in sheets]
    rows = pd.concat([table.rows.dropna(axis=1, how="all") for table in tables], ignore_index=True)
    for table in (table for table, is_filtered in zip(tables, filtered, strict=True) if is_filtered):
        rows = rows[rows.patient_id.isin(table.rows.patient_id)]

    samples = rows.reindex(columns=["sample_id", "patient_id"]).dropna().query("sample_id != ''").drop_duplicates()
    if len(shared := samples[samples.duplicated("sample_id", keep=False)]):
        message = f"the samples {some(shared.sample_id.unique())} are each given to several patients, and so to none."
        issues.add("warning", sheets[0].file, message)
    # A table of samples has a row for each, and the GDC's has one for each treatment.
    usual = len(samples) > samples.patient_id.nunique() or "days_to_last_follow_up" in rows
    patients = Patients(_one_row_each(rows.drop(columns="sample_id", errors="ignore"), usual, issues), issues)
    for table in tables:  # a column of dates that is wholly empty still says that nobody died
        patients.frame = patients.frame.reindex(
            columns=patients.frame.columns.union(table.rows.filter(like="_date").columns, sort=False)
        )
    refused = {name for table in tables for name in table.refused}
    # DLBCL-Morph's PFS has no event column: it ends before OS exactly when the disease progressed.
    clinical = derive(patients, config.ldh_upper_limit, refused, any("DLBCL-Morph" in t.formats for t in tables))
    for time, event in (("os_years", "os_event"), ("pfs_years", "pfs_event")):
        known = clinical.reindex(columns=[time, event]).notna().any()
        if known[time] != known[event] and not issues.has_errors:
            lacking = event if known[time] else time.replace("years", "time")
            issues.questions.append(line := f'columns: {{{lacking}: "..."}}')
            message = (
                f"no column is known as {lacking}, so this outcome cannot be modelled. "
                f"Add to cohort.yaml, under clinical:  {line}"
            )
            issues.add("warning", sheets[0].file, message)
    other = pd.concat([table.other for table in tables]).drop_duplicates()
    return {
        "clinical": clinical.reset_index(),
        "clinical_samples": samples.drop(shared.index),
        "clinical_other": other[other.patient_id.isin(clinical.index)] if len(other) else other,
    }
