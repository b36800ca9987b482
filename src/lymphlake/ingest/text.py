"""Opening a table as rows of text, whether it is delimited, a workbook or Parquet."""

import csv
import gzip
import io
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from lymphlake.ingest.issues import Refused, some
from lymphlake.settings import ENCODINGS

HEAD_BYTES = 4 << 20
HEAD_ROWS = 200
MAX_LINE = 10_000_000
MAX_TABLE_BYTES = 200_000_000
"""Unpacked, for any table that is not read in blocks."""
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DAMAGE = (
    csv.Error,
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
    UnicodeError,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowInvalid,
)


@contextmanager
def refusing_damage(label: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = " ".join(str(error).split())[:160]
        raise Refused(label, f"is damaged, or is not what its name says ({cause}). Save it again.") from error


@dataclass(frozen=True)
class TableFile:
    path: Path
    label: str
    sheet: str | None = None
    max_bytes: int = MAX_TABLE_BYTES

    @property
    def is_delimited(self) -> bool:
        return self.path.suffix.lower() not in (*WORKBOOKS, ".parquet")

    def _check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise Refused(self.label, f"unpacks to over the limit of {self.max_bytes / 1e6:,.0f} MB. Split it.")

    @cached_property
    def _size(self) -> int:
        """Unpacked, and counted no further than the limit."""
        if self.path.suffix.lower() != ".gz":
            return self.path.stat().st_size
        with gzip.open(self.path) as stream:
            return sum(map(len, islice(iter(partial(stream.read, 1 << 20), b""), (self.max_bytes >> 20) + 2)))

    def open(self) -> IO[bytes]:
        self._check_size(self._size)
        return gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb")  # type: ignore[return-value]

    def _lines(self, text: IO[str]) -> Iterator[str]:
        while line := text.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                raise Refused(self.label, f"has a line over the limit of {MAX_LINE:,} characters.")
            yield line

    @cached_property
    def dialect(self) -> tuple[str, str]:
        """The encoding, and the separator that cuts the first lines most evenly."""
        with self.open() as stream:
            head = stream.read(HEAD_BYTES)
        whole_characters = head if len(head) < HEAD_BYTES else head.rstrip(bytes(range(128, 256)))
        text = from_bytes(whole_characters, cp_isolation=ENCODINGS, threshold=1).best()
        if text is None or "\0" in str(text):
            raise Refused(self.label, "is not text. Save it as CSV (UTF-8).")
        lines = list(islice(io.StringIO(str(text), newline=""), HEAD_ROWS))

        def evenness(separator: str) -> int:
            try:
                widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
            except csv.Error:
                return 0
            return max(widths.values(), default=0)

        return text.encoding, max("\t;|,", key=evenness)

    def _delimited_rows(self) -> Iterator[list[str]]:
        encoding, separator = self.dialect
        with self.open() as stream:
            reader = csv.reader(
                self._lines(io.TextIOWrapper(stream, encoding, newline="")), delimiter=separator, skipinitialspace=True
            )
            for count, row in enumerate(reader):
                if any(cell.count("\n") > 1 and cell.count(separator) > 3 * cell.count("\n") for cell in row[-1:]):
                    raise Refused(self.label, "a quotation mark is never closed. Remove or close it.", row=count + 1)
                yield row

    @property
    def separator(self) -> str:
        return self.dialect[1] if self.is_delimited else ""

    def line_width(self, row: int) -> int:
        """How many cells a row of a delimited file has, counting the empty ones at its end."""
        return len(next(islice(self._delimited_rows(), row, None))) if self.is_delimited else 0

    def _workbook(self) -> CalamineWorkbook:
        self._check_size(self.path.stat().st_size)
        if zipfile.is_zipfile(self.path):
            with zipfile.ZipFile(self.path) as archive:
                self._check_size(sum(member.file_size for member in archive.infolist()))
        return CalamineWorkbook.from_path(self.path)

    @staticmethod
    def _tables(book: CalamineWorkbook, names: list[str]) -> list[CalamineSheet]:
        """The tallest sheet, and its rivals. A cover page or a legend beside a table is usual, and is none."""
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        tallest = max([sheet for sheet in sheets if sheet.width > 1] or sheets[:1], key=lambda sheet: sheet.height)
        rivals = [sheet for sheet in sheets if sheet.height > tallest.height / 2 and sheet.width > 2]
        return rivals if len(rivals) > 1 else [tallest]

    def table_sheets(self) -> list[str]:
        """The sheets that hold a table; none, if this is no workbook."""
        if self.path.suffix.lower() not in WORKBOOKS:
            return []
        with refusing_damage(self.label), self._workbook() as book:
            return [sheet.name for sheet in self._tables(book, book.sheet_names)]

    def _workbook_rows(self) -> Iterator[list]:
        with self._workbook() as book:
            if self.sheet is not None and self.sheet not in book.sheet_names:
                raise Refused(self.label, f"has no sheet {self.sheet}. It has {some(book.sheet_names)}.")
            if len(tables := self._tables(book, [self.sheet] if self.sheet else book.sheet_names)) > 1:
                names = some(sheet.name for sheet in tables)
                raise Refused(self.label, f"has tables on the sheets {names}. Name one as `sheet` in cohort.yaml.")
            yield from tables[0].to_python(skip_empty_area=False)

    def _parquet_rows(self) -> Iterator[list]:
        file = pq.ParquetFile(self.path)
        self._check_size(sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
        # pandas writes its index last.
        index = [
            name for name in (file.schema_arrow.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)
        ]
        names = index + [name for name in file.schema_arrow.names if name not in index]
        yield ["" if name.startswith("__index") else name for name in names]
        for batch in file.iter_batches(1024):
            yield from map(list, zip(*(batch[name].to_pylist() for name in names), strict=True))

    def rows(self) -> Iterator[list[str]]:
        """Every row, as stripped text, without the empty cells that end it."""
        suffix = self.path.suffix.lower()
        source = (
            self._delimited_rows
            if self.is_delimited
            else self._workbook_rows
            if suffix in WORKBOOKS
            else self._parquet_rows
        )
        with refusing_damage(self.label):
            for row in source():
                cells = [_as_text(cell) for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                yield cells


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b\x1a").strip()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, date):
        return (cell.date() if isinstance(cell, datetime) else cell).isoformat()
    return "" if cell is None else str(cell)
