"""Reading a large table of numbers in blocks, so that it is never held as text."""

from collections.abc import Iterator, Sequence
from itertools import islice

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lymphlake.ingest.cells import AmbiguousNumber, Notation, is_missing
from lymphlake.ingest.issues import Issues, Refused
from lymphlake.ingest.sheet import find_header, is_remark
from lymphlake.ingest.text import TableFile, refusing_damage

MAX_LARGE_BYTES = 4_000_000_000
MAX_LARGE_COLUMNS = 250_000
HEAD_ROWS = 120
BLOCK_BYTES = 16 << 20


def _layout(file: TableFile) -> tuple[int, list[str], list[list[str]], int]:
    """Where the header is, its names, the first rows under it, and how many cells a line has, empty ones included."""
    head = list(islice(file.rows(), HEAD_ROWS))
    if head and head[0][:1] and head[0][0].startswith("!"):  # GEO's preamble has no fixed length
        begin = next((at for at, row in enumerate(file.rows()) if row[:1] == ["!series_matrix_table_begin"]), 0)
        head = list(islice(file.rows(), begin + HEAD_ROWS))
    elif head and head[0][:1] == ["#1.2"]:  # GCT's second line gives its size
        head[1:2] = [[]]
    start = find_header(head)
    body = [] if start is None else [row for row in head[start + 1 :] if not is_remark(row) and len(row) > 1]
    if start is None or not body:
        raise Refused(file.label, "holds no table.")
    header = head[start]
    if len(header) > MAX_LARGE_COLUMNS:
        raise Refused(file.label, f"has {len(header):,} columns, over the limit of {MAX_LARGE_COLUMNS:,}.")
    if max(map(len, body)) == len(header) + 1 and sum(len(row) > len(header) for row in body) > len(body) / 2:
        header = ["", *header]  # R writes no name over its row names
    return start, header, body, max(len(header), file.line_width(head.index(body[0])))


def _blocks(file: TableFile, start: int, width: int, issues: Issues) -> Iterator[pa.RecordBatch]:
    """The rows after the header, as text."""
    names = [str(at) for at in range(width)]

    def check_short(cells: list[str]) -> None:
        if sum(map(bool, cells)) > max(1, min(width // 2 - 1, 4)) or (len(cells) > 1 and " " not in cells[0]):
            raise Refused(
                file.label,
                f'the row "{cells[0][:40]}" has {len(cells):,} cells, and the header {width:,}. Is the file whole?',
            )
        if any(cells) and not cells[0].startswith("!"):
            issues.add("info", file.label, f'"{cells[0][:40]}" is a note, and is not read.')

    if not file.is_delimited:
        rows = filter(None, islice(file.rows(), start + 1, None))
        while block := list(islice(rows, max(1, 1_000_000 // width))):
            yield pa.record_batch(list(zip(*((row + [""] * width)[:width] for row in block), strict=True)), names)
        return
    encoding, separator = file.dialect
    odd: list[str] = []
    with file.open() as stream, refusing_damage(file.label):
        yield from csv.open_csv(
            stream,
            csv.ReadOptions(block_size=BLOCK_BYTES, skip_rows=start + 1, column_names=names, encoding=encoding),
            csv.ParseOptions(delimiter=separator, invalid_row_handler=lambda row: odd.append(row.text) or ("skip")),  # type: ignore[func-returns-value]
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=["", "NA"], strings_can_be_null=True
            ),
        )
    for text in odd:
        check_short(text.rstrip(separator + " ").split(separator))


def _numbers(texts: pa.Array, notation: Notation) -> tuple[np.ndarray, int | None]:
    """The values, and the position of a cell that is neither a number nor missing, if there is one."""
    if "," not in notation.marks and not notation.doubts_points:
        try:
            return pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False), None
        except pa.ArrowInvalid:
            pass  # the slower way below reads every spelling, or finds the cell at fault
    coded = pc.fill_null(texts, "").dictionary_encode()
    distinct, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    values = np.array([notation.number(text) for text in distinct])
    bad = next((at for at in np.flatnonzero(np.isnan(values)) if not is_missing(distinct[at])), None)
    return values[codes], None if bad is None else int(np.argmax(codes == bad))


class LargeTable:
    def __init__(self, file: TableFile, decimal: str | None, issues: Issues) -> None:
        self.file, self.issues = file, issues
        self._start, self.header, self.first_rows, self._width = _layout(file)
        self._notation = Notation.of((cell for row in self.first_rows for cell in row[1:2000]), decimal, file.separator)

    def blocks(self) -> Iterator[pa.RecordBatch]:
        return _blocks(self.file, self._start, self._width, self.issues)

    def numbers(self, block: pa.RecordBatch, columns: Sequence[int], row_names: Sequence[str]) -> np.ndarray:
        """Rows by `columns`. A cell that is neither a number nor missing is refused."""
        texts = pa.concat_arrays([block[at] for at in columns])
        try:
            values, bad = _numbers(texts, self._notation)
        except AmbiguousNumber as error:
            raise Refused(self.file.label, str(error)) from error
        if bad is not None:
            message = (
                f'"{texts[bad].as_py()[:40]}", in the row of {row_names[bad % len(block)]}, is not a number. '
                "Correct or empty it."
            )
            raise Refused(self.file.label, message, column=self.header[columns[bad // len(block)]])
        return cv2.transpose(values.reshape(len(columns), -1)) if len(block) else np.empty((0, len(columns)))
