"""The same table, however it was saved, gives the same rows."""

import gzip
import io
import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lymphlake.errors import Refusal
from lymphlake.ingest.cells import AmbiguousNumber, Notation
from lymphlake.ingest.drawings import read_drawings
from tests.support import messages, read, write

TABLES = {
    "clinical": pd.DataFrame(
        {
            "patient_id": ["007", "Zoë", "c3"],
            "age": [61.5, 40, 77],
            "sex": ["F", "M", "F"],
            "os_years": [1.25, 3.5, 0.125],
            "dead": [1, 0, 1],
        }
    ),
    "expression": pd.DataFrame(
        {"gene": ["MYC", "BCL2", "TP53"], "007": [1.5, 200.25, 0], "Zoë": [3.125, 4, 5.5], "c3": [7, 8, 9.75]}
    ),
    "features": pd.DataFrame({"patient_id": ["007", "Zoë", "c3"], "size": [1.5, 2.125, 3], "shape": [0.5, 0.25, 1e-5]}),
    "mutations": pd.DataFrame(
        {
            "Hugo_Symbol": ["TP53", "MYC"],
            "Tumor_Sample_Barcode": ["007", "Zoë"],
            "Variant_Classification": ["Silent", "Nonsense_Mutation"],
        }
    ),
}


def as_csv(table, **options):
    return table.to_csv(index=False, **options)


def as_bytes(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


def shouting(table):
    return table.rename(
        columns={name: name.upper() for name in table if name not in ("007", "Zoë", "c3", "size", "shape")}
    )


WAYS = {
    "tabs": (".tsv", lambda t: as_csv(t, sep="\t")),
    "tabs, named csv": (".csv", lambda t: as_csv(t, sep="\t")),
    "semicolons and decimal commas": (".csv", lambda t: as_csv(t, sep=";", decimal=",")),
    "quoted decimal commas": (".csv", lambda t: as_csv(t, decimal=",")),
    "Excel's separator line": (".csv", lambda t: "sep=;\n" + as_csv(t, sep=";")),
    "Windows": (".csv", lambda t: as_csv(t, lineterminator="\r\n").encode("cp1252")),
    "byte-order mark": (".csv", lambda t: as_csv(t).encode("utf-8-sig")),
    "UTF-16": (".txt", lambda t: as_csv(t, sep="\t").encode("utf-16")),
    "old Mac": (".csv", lambda t: as_csv(t, lineterminator="\r")),
    "upper case": (".CSV", lambda t: as_csv(shouting(t))),
    "titles": (".csv", lambda t: "Table S1. The cohort\nExported,today\n\n" + as_csv(t)),
    "empty rows": (".csv", lambda t: as_csv(t).replace("\n", "\n\n" + "," * (t.shape[1] - 1) + "\n")),
    "footnotes": (".csv", lambda t: as_csv(t) + "\nNA: not available\n* at diagnosis\n"),
    "trailing separators": (".csv", lambda t: as_csv(t).replace("\n", ",,\n")),
    "spaces": (".csv", lambda t: as_csv(t).replace(",", " , ")),
    "gzip": (".csv.gz", lambda t: gzip.compress(as_csv(t).encode())),
    "Excel": (".xlsx", lambda t: as_bytes(lambda stream: t.to_excel(stream, index=False, startrow=2, startcol=1))),
    "Parquet": (".parquet", lambda t: as_bytes(t.to_parquet)),
}


def rows_of(folder, kind, suffix, content):
    tables, issues = read(write(folder, {kind + suffix: content}), kind)
    assert not issues.has_errors, messages(issues)
    frames = {
        name: rows if isinstance(rows, pd.DataFrame) else pa.concat_tables(rows).to_pandas()
        for name, rows in tables.items()
    }
    return {
        name: frame.drop(columns=["file", "source_file", "source_row"], errors="ignore").to_csv(index=False)
        for name, frame in frames.items()
    }


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", TABLES)
def test_each_reader_gives_the_same_rows(tmp_path, kind, way):
    suffix, save = WAYS[way]
    clean = rows_of(tmp_path / "clean", kind, ".csv", as_csv(TABLES[kind]))
    assert "Zoë" in "".join(clean.values())
    assert rows_of(tmp_path / "other", kind, suffix, save(TABLES[kind])) == clean


IDS = st.text("abcXYZ0123456789-_.'\"é;,", min_size=1, max_size=8)


@given(
    st.dictionaries(IDS, st.tuples(st.integers(1, 2000), st.booleans()), min_size=1, max_size=12),
    st.sampled_from(",;\t|"),
)
def test_outcomes_survive_a_round_trip(patients, separator):
    table = pd.DataFrame(
        [(name, time / 100, dead) for name, (time, dead) in patients.items()],
        columns=["patient_id", "os_years", "dead"],
    )
    with tempfile.TemporaryDirectory() as folder:
        text = as_csv(table, sep=separator, decimal="," if separator == ";" else ".")
        found = read(write(Path(folder), {"clinical.csv": text}), "clinical")[0]["clinical"]
    assert found[["patient_id", "os_years", "os_event"]].to_numpy().tolist() == table.to_numpy().tolist()


@given(st.floats(-1e9, 1e9).map(lambda x: round(x, 2)))
def test_numbers_survive_either_notation(number):
    english = f"{number:,.2f}"
    assert (
        Notation().number(english)
        == Notation(frozenset(",")).number(english.translate(str.maketrans(",.", ".,")))
        == number
    )


def test_a_comma_that_could_be_either_is_not_guessed():
    with pytest.raises(AmbiguousNumber):
        Notation.of(["1,234", "856"]).number("1,234")
    with pytest.raises(AmbiguousNumber):
        Notation.of(["1.234", "856"], separator=";").number("1.234")
    assert Notation.of(["2.5"]).number("1,234") == 1234
    assert Notation.of(["2,5"]).number("1,234") == 1.234


@given(
    st.sampled_from(list(TABLES)),
    st.lists(
        st.tuples(st.integers(0, 200), st.sampled_from([b"", b",", b"\n", b'"', b"\0", b"\xff", b"-", b"#", b"9"])),
        max_size=5,
    ),
    st.integers(0, 200),
)
def test_a_mangled_table_is_read_or_refused_and_never_crashes(kind, edits, length):
    content = bytearray(as_csv(TABLES[kind]).encode())
    for at, new in edits:
        content[at : at + 1] = new
    with tempfile.TemporaryDirectory() as folder, suppress(Refusal):
        assert "unexpectedly" not in messages(
            read(write(Path(folder), {f"{kind}.csv": bytes(content[:length])}), kind)[1]
        )


@given(
    st.recursive(
        st.none() | st.floats(allow_nan=False) | st.sampled_from(["Polygon", "Feature"]),
        lambda inner: (
            st.lists(inner)
            | st.dictionaries(st.sampled_from(["type", "geometry", "features", "coordinates", "properties"]), inner)
        ),
        max_leaves=10,
    )
)
def test_any_json_is_read_or_refused_and_never_crashes(stored):
    with tempfile.TemporaryDirectory() as folder, suppress(Refusal):
        pd.Series([stored]).to_json(file := Path(folder) / "a.geojson", orient="values")
        assert all(drawing.shape.is_valid for drawing in read_drawings(file))


def test_a_row_with_an_extra_cell_is_refused_by_its_number(tmp_path):
    with pytest.raises(Refusal, match="row 3"):
        read(write(tmp_path, {"clinical.csv": "id,age,os_years,dead\na,50,1,1\nb,60,2,5,0\nc,70,3,0\n"}), "clinical")
