"""The map of a tissue microarray: which patient's core is where. It is a long table, or a grid typed as the array
lies.
"""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

from lymphlake.ingest.cells import squashed
from lymphlake.ingest.clinical.vocabulary import FIELDS
from lymphlake.ingest.folder import CohortFolder, table_stem
from lymphlake.ingest.issues import Issues, Reading, Refused
from lymphlake.ingest.sheet import Sheet, is_remark, read_sheet
from lymphlake.ingest.text import HEAD_ROWS, TableFile

UNNAMED = "TMA"
"""The array of a map that names none."""
MAX_LINES = 200
ROW_NAMES, COLUMN_NAMES = ("row", "core row", "tma row"), ("col", "column", "core col", "core column", "tma col")
BLANK = re.compile(r"|empty|blank|none|nocore|gap")
CONTROL = re.compile(r"(control|ctrl).*|.*(control|ctrl)\d*|(tonsil|placenta|liver|kidney|spleen|marker)\d*")
LABEL = re.compile(r"(?:row|col|column)?(\d{1,3}|[a-z])")


def _line_number(text: str) -> int | None:
    """Letters count from 0."""
    if not (found := LABEL.fullmatch(squashed(text.removesuffix(".0")))):
        return None
    return int(found[1]) if found[1].isdigit() else ord(found[1]) - ord("a")


def _positions(sheet: Sheet, names: Sequence[str]) -> pd.Series:
    texts = sheet.cells[column := sheet.need(*names)]
    numbers = texts.map(_line_number) if texts.str.fullmatch("[A-Za-z]").all() else sheet.strict_numbers(column)
    if (bad := (numbers % 1 != 0) | (numbers.abs() > MAX_LINES)).any():
        raise Refused(sheet.file, f"needs a whole number up to {MAX_LINES}.", row=bad.idxmax(), column=column)
    return numbers


def _long(sheet: Sheet) -> pd.DataFrame:
    columns = {"row": _positions(sheet, ROW_NAMES), "col": _positions(sheet, COLUMN_NAMES)}
    columns["patient_id"] = sheet.cells[sheet.need(*FIELDS["patient_id"].names)]
    return pd.DataFrame(columns | ({"tma_id": sheet.cells[array]} if (array := sheet.find("tma_id", "tma")) else {}))


def _counts_lines(cells: Sequence[str]) -> bool:
    """Whether these are labels such as 1, 2, 3 or A, B, C, in either direction."""
    numbers = [_line_number(cell) for cell in cells if cell]
    steps = {b - a for a, b in pairwise(n for n in numbers if n is not None)}
    return len(numbers) > 1 and None not in numbers and steps in ({1}, {-1})


def _grid(file: TableFile) -> pd.DataFrame:
    """Rows and columns count from 0 as they are typed. A wholly empty line is an aisle, and is not counted."""
    rows = {n: row for n, row in enumerate(islice(file.rows(), 10 * MAX_LINES), start=1) if not is_remark(row)}
    lone = {n: next(filter(None, row)) for n, row in rows.items() if len(row) - row.count("") == 1}
    headers = [n for n, row in rows.items() if _counts_lines(row) or _counts_lines(row[1:])]
    titles = {n for n, text in lone.items() if " " in text or text[0] in "`*" or (headers and n < headers[0])}
    cells = pd.DataFrame.from_dict({n: row for n, row in rows.items() if n not in titles}, orient="index").fillna("")
    cells = cells.loc[:, (cells != "").any()]
    if cells.empty or max(cells.shape) > MAX_LINES:
        raise Refused(file.label, f"has no columns `row` and `col`, and is no grid of up to {MAX_LINES} lines either.")
    top, side = cells.iloc[0].tolist(), cells.iloc[:, 0].tolist()
    has_top, has_side = _counts_lines(top), _counts_lines(side)
    if has_top and (again := [n for n in cells.index[1:] if cells.loc[n].tolist()[1:] == top[1:]]):
        raise Refused(file.label, "starts a second grid. Give each array a file or a sheet of its own.", row=again[0])
    if _counts_lines(top[1:]) and _counts_lines(side[1:]):
        has_top = has_side = True
    elif has_top or has_side:
        labels, rest = (top, cells.iloc[1:]) if has_top else (side, cells.iloc[:, 1:])
        if any(map(str.isdigit, labels)) and rest.map(str.isdigit).any(axis=None):
            line = "row" if has_top else "column"
            raise Refused(file.label, f"its first {line} could be labels or patients. Label both rows and columns.")
    cells = cells.iloc[int(has_top) :, int(has_side) :]
    found = [(n, r, c, text) for r, (n, *row) in enumerate(cells.itertuples()) for c, text in enumerate(row)]
    return pd.DataFrame(found, columns=["line", "row", "col", "patient_id"]).set_index("line")


def _is_long(file: TableFile) -> bool:
    wanted = [set(map(squashed, names)) for names in (ROW_NAMES, COLUMN_NAMES, FIELDS["patient_id"].names)]
    heads = (set(map(squashed, row)) for row in islice(file.rows(), HEAD_ROWS))
    return any(sum(bool(names & head) for names in wanted) > 1 for head in heads)


def read_core_map(folder: CohortFolder, files: Sequence[Path], issues: Issues) -> dict[str, pd.DataFrame]:
    """One row a position. With no `tma_id`, the array is named by its sheet, or its file: `cores_TA1.csv` maps TA1."""
    controls, parts = {squashed(name) for name in folder.config.tma.controls}, []
    for path in files:
        sheets = TableFile(path, label := folder.label(path)).table_sheets()
        own_name = re.sub(r"^cores?", "", table_stem(path), flags=re.I).strip("_- ") or UNNAMED
        for name, sheet in {sheet: sheet for sheet in sheets}.items() if len(sheets) > 1 else [(own_name, None)]:
            file = TableFile(path, label, sheet)
            cores = _long(read_sheet(file, issues)) if _is_long(file) else _grid(file)
            words = cores.patient_id.map(squashed)
            kinds = pd.Series("patient", cores.index).mask(
                words.str.fullmatch(CONTROL) | words.isin(controls), "control"
            )
            kinds = kinds.mask(words.str.fullmatch(BLANK), "blank")
            cores = cores.assign(tma_id=cores.get("tma_id", name), kind=kinds)
            cores["patient_id"] = cores.patient_id.where(kinds == "patient", None)
            parts.append(cores.set_index(pd.MultiIndex.from_product([[label], cores.index])))
            counts = ", ".join(f"{count} {kind}" for kind, count in kinds.value_counts().items())
            issues.readings.append(
                Reading(label, "", "core_map", f"{cores.tma_id.nunique()} arrays: {counts} positions")
            )
    cores = pd.concat(parts).drop_duplicates()
    if (twice := cores.duplicated(["tma_id", "row", "col"])).any():
        label, row = twice.idxmax()
        raise Refused(label, "gives a position to a second patient. Keep one row for each position.", row=row)
    return {"tma_cores": cores}
