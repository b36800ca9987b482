"""Reading one clinical file: which column is which, and what each holds."""

from collections import defaultdict
from dataclasses import dataclass, field

import pandas as pd

from lymphlake.errors import Refusal
from lymphlake.ingest.cells import is_missing, squashed
from lymphlake.ingest.clinical import outcomes
from lymphlake.ingest.clinical.column import Column
from lymphlake.ingest.clinical.dates import read_dates
from lymphlake.ingest.clinical.privacy import could_identify
from lymphlake.ingest.clinical.values import READERS, Columns
from lymphlake.ingest.clinical.vocabulary import FIELDS, VOCABULARY, match, value_key
from lymphlake.ingest.config import ClinicalConfig
from lymphlake.ingest.issues import Issues, Reading, Refused, some
from lymphlake.ingest.sheet import Sheet

STORED_TIME = {"os_time": "os_years", "pfs_time": "pfs_years"}
OUTCOME_KINDS = ("event", "time", "date")


@dataclass
class ClinicalTable:
    rows: pd.DataFrame
    other: pd.DataFrame
    formats: list[str]
    refused: set[str] = field(default_factory=set)


def field_named(name: str) -> str:
    """The field that a key of cohort.yaml's `columns` means."""
    if name not in FIELDS and not match(name):
        raise Refusal(
            f"cohort.yaml: clinical.columns has {name}, which is not a field. The fields are {', '.join(FIELDS)}."
        )
    return name if name in FIELDS else match(name).field  # type: ignore[union-attr]


def _with_formats(sheet: Sheet, config: ClinicalConfig) -> tuple[ClinicalConfig, list[str]]:
    names, has_preamble = [], sum(row[0].startswith("#") for row in sheet.preamble if len(row) > 1) >= 3
    config = config.model_copy(update={"columns": {field_named(key): value for key, value in config.columns.items()}})
    for name, known in VOCABULARY.formats.items():
        if all(map(sheet.find, known.columns)) and (has_preamble or not known.preamble):
            preset = known.settings
            columns = {key: header for key, header in preset.columns.items() if sheet.find(header)} | config.columns
            # A format's codes hold for the format's own columns, and for no other that stands in for them.
            own = {key for key, header in preset.columns.items() if squashed(header) == squashed(columns.get(key, ""))}
            values = {key: codes for key, codes in preset.values.items() if key in own}
            update = {"columns": columns, "values": values | config.values}
            config = config.model_copy(update=update | {"time_unit": config.time_unit or preset.time_unit})
            names.append(name)
    return config, names


def _candidates(sheet: Sheet, config: ClinicalConfig) -> dict[str, list[str]]:
    """For each field, the columns that could be it, best first."""
    chosen = {name: [found] for name, header in config.columns.items() if (found := sheet.find(header))}
    taken = {headers[0] for headers in chosen.values()}
    fitting = defaultdict(list)
    for header in sheet.cells.columns:
        if header not in taken and (fits := match(header)) and fits.field not in config.columns:
            fitting[fits.field].append((fits.rank, header))
    return chosen | {
        name: [header for _, header in sorted(ranked, key=lambda pair: pair[0])] for name, ranked in fitting.items()
    }


def _read(column: Column) -> Columns:
    if column.field.kind == "event":
        return {column.name: outcomes.event(column)}
    if column.field.kind == "time":
        return {STORED_TIME.get(column.name, column.name): outcomes.years(column)}
    return READERS[column.field.kind](column)


def _read_first(columns: list[Column], issues: Issues) -> tuple[Column | None, Columns]:
    """The first column that can be read. Two readable columns for one outcome must agree."""
    first, is_outcome = columns[0], columns[0].field.kind in OUTCOME_KINDS
    read: list[tuple[Column, Columns]] = []
    refusals: list[tuple[Column, Refused]] = []
    for column in columns:
        if read and not is_outcome:
            break
        column.issues = Issues()
        try:
            read.append((column, _read(column)))
        except Refused as refusal:
            refusals.append((column, refusal))
    if not read:
        issues.found.append(refusals[0][1].issue._replace(severity="error" if is_outcome else "warning"))
        issues.questions += first.issues.questions
        return None, {}
    (best, values), *others = read
    for other, other_values in others:
        a, b = (next(iter(found.values())).astype(float) for found in (values, other_values))
        if ((a - b).abs() > 0.1).any() and (best.field.kind == "event" or "follow" not in squashed(other.header)):
            line = f'columns: {{{best.name}: "{best.header}"}}   (or "{other.header}")'
            issues.questions.append(line)
            message = f'disagrees with the column "{other.header}". Add to cohort.yaml, under clinical:  {line}'
            issues.add("error", best.sheet.file, message, column=best.header)
            return None, {}
    issues.found += best.issues.found
    return best, values


def _keep_wanted_rows(sheet: Sheet, config: ClinicalConfig, id_column: str, issues: Issues) -> None:
    for name, wanted in config.where.items():
        if column := sheet.find(name, config.columns.get(name, name)):
            keep = sheet.cells[column].map(value_key).isin([value_key(value) for value in wanted])
            if not keep.any():
                raise Refused(sheet.file, f"no row is {some(wanted)}, as `where` in cohort.yaml asks.", column=column)
            issues.add(
                "info", sheet.file, f"{(~keep).sum():,} rows are left out by `where` in cohort.yaml.", column=column
            )
            sheet.cells = sheet.cells[keep]
    for row in sheet.cells.index[sheet.cells[id_column] == ""]:
        issues.add("warning", sheet.file, "has no patient id, and is not read.", row, id_column)
    sheet.cells = sheet.cells[sheet.cells[id_column] != ""]


def _other_columns(sheet: Sheet, ids: pd.Series, read: set[str], issues: Issues) -> pd.DataFrame:
    kept = {}
    for header in sheet.cells.columns.difference(list(read), sort=False):
        found, cells = match(header), sheet.cells[header]
        if (found and FIELDS[found.field].kind == "date") or could_identify(header, cells):
            issues.add("info", sheet.file, "could identify a person, and is not stored.", column=header)
            issues.readings.append(Reading(sheet.file, header, "", "could identify a person; not stored"))
        else:
            issues.readings.append(Reading(sheet.file, header, "", "kept as text in clinical_other"))
            kept[header] = cells.mask(cells.map({text: is_missing(text) for text in cells.unique()}).astype(bool))
    wide = pd.DataFrame(kept, index=ids.index).set_axis(ids.rename("patient_id")).rename_axis(columns="column")
    return wide.stack(future_stack=True).dropna().rename("value").reset_index() if kept else pd.DataFrame()


def read_table(sheet: Sheet, config: ClinicalConfig, issues: Issues) -> ClinicalTable:
    sheet.cells = sheet.cells.drop(columns=[found for name in config.drop if (found := sheet.find(name))])
    config, formats = _with_formats(sheet, config)
    candidates = _candidates(sheet, config)
    samples = candidates.pop("sample_id", [])[:1]
    unnamed_first = [header for header in sheet.cells.columns[:1] if header == "column 1"]
    if not (id_columns := candidates.pop("patient_id", []) or samples or unnamed_first):
        issues.questions.append(line := 'columns: {patient_id: "..."}')
        raise Refused(
            sheet.file,
            f"none of its columns ({some(sheet.cells)}) is known as the patient's id. "
            f"Add to cohort.yaml, under clinical:  {line}",
        )
    _keep_wanted_rows(sheet, config, id_columns[0], issues)
    if sheet.cells.empty:
        raise Refused(sheet.file, "has a header, but no patients.")

    ids = sheet.cells[id_columns[0]]
    stored: Columns = {"patient_id": ids} | ({"sample_id": sheet.cells[samples[0]]} if samples else {})
    used = [Column(sheet, id_columns[0], "patient_id", config, issues)]
    used += [Column(sheet, header, "sample_id", config, issues) for header in samples if header != id_columns[0]]
    refused, dates = set(), []
    for name, headers in candidates.items():
        columns = [Column(sheet, header, name, config, issues) for header in headers]
        if not (columns := [column for column in columns if len(column.texts) or FIELDS[name].kind == "date"]):
            continue
        if FIELDS[name].kind == "date":
            dates.append(columns[0])
            continue
        best, values = _read_first(columns, issues)
        stored |= values
        used += [best] if best else []
        refused |= set() if best else {name}
    with issues.catching():
        stored |= read_dates(dates)
        used += dates
    issues.readings += [Reading(sheet.file, column.header, column.name, column.note) for column in used]

    rows = pd.DataFrame({name: values.reindex(ids.index) for name, values in stored.items()})
    rows["source_file"], rows["source_row"] = sheet.file, rows.index
    return ClinicalTable(rows, _other_columns(sheet, ids, {column.header for column in used}, issues), formats, refused)
