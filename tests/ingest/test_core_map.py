"""Core maps, long and as grids."""

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lymphlake.errors import Refusal
from tests.support import read, write

EXPECTED = {(0, 1): "007", (0, 2): "7", (1, 0): "control", (1, 1): "NA", (1, 2): "p 1", (2, 0): "p2", (2, 2): "p2"}
FORMS = {
    "long": "patient_id,row,col\n007,0,1\n7,0,2\nTonsil,1,0\nNA,1,1\np 1,1,2\np2,2,0\n,2,1\np2,2,2\n",
    "long, with letters": "Map\n\nCol;ROW;Patient\n1;A;007\n2;A;7\n0;B;control\n1;B;NA\n2;B;p 1\n0;C;p2\n2;C;p2\n",
    "bare": ",007,7\ntonsil,NA,p 1\np2,,p2\n",
    "labelled": ",1,2,3\nA,,007,7\nB,ctrl 1,NA,p 1\nC,p2,empty,p2\n",
    "titled": "TMA1\n\nTMA;A;B;C\n1;-;007;7\n\n2;tonsil;NA;p 1\n3;p2;blank;p2\n\nCut on two days\n",
    "fenced": "```csv\n,1,2,3\nA,,007,7\nB,tonsil,NA,p 1\nC,p2,,p2\n```\n",
    "columns only": "A\tB\tC\n\t007\t7\ntonsil\tNA\tp 1\np2\t\tp2\n",
    "with margins": ",,,\n,,007,7\n,tonsil,NA,p 1\n,p2,,p2\n",
}


def cores(folder):
    rows = read(folder, "core_map")[0]["tma_cores"].query("kind != 'blank'")
    return rows, {(row.row, row.col): row.patient_id or row.kind for row in rows.itertuples()}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_typing_a_map_gives_the_same_cores(tmp_path, form):
    rows, found = cores(write(tmp_path, {"cores_TA1.csv": FORMS[form]}))
    assert (found, set(rows.tma_id)) == (EXPECTED, {"TA1"})


@given(
    st.lists(
        st.lists(st.sampled_from(["", "1", "2", "3", "17", "A", "x9"]), min_size=3, max_size=3), min_size=2, max_size=4
    )
)
def test_a_labelled_grid_comes_back_whatever_its_patients_are_called(tmp_path_factory, grid):
    grid[0][0] = "p"
    text = ",10,11,12\n" + "".join(f"{'QRST'[n]},{','.join(row)}\n" for n, row in enumerate(grid))
    found = cores(write(tmp_path_factory.mktemp("c"), {"cores.csv": text}))[1]
    assert found == {(r, c): name for r, row in enumerate(grid) for c, name in enumerate(row) if name}


def test_each_sheet_of_a_workbook_is_an_array(tmp_path):
    book = openpyxl.Workbook()
    for sheet, name in ((book.active, "TA1"), (book.create_sheet(), "TA2")):
        sheet.title = name
        for row in ([None, 1, 2], ["A", 101, f"{name}x"], ["B", None, 102]):
            sheet.append(row)
    book.save(tmp_path / "cores.xlsx")
    assert cores(tmp_path)[0].groupby("tma_id").patient_id.agg(list).to_dict() == {
        name: ["101", f"{name}x", "102"] for name in ("TA1", "TA2")
    }


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("1,2,3\n14,9,6\n", "labels or patients"),
        (",1,2\nA,p,q\nB,r,s\n,1,2\nA,t,u\n", "second grid"),
        ("patient_id,row,col\na,0,0\nb,0,0\n", "second patient"),
        ("patient_id,row,col\na,0.5,0\n", "whole number"),
        ("patient_id,row\na,0\n", 'no column "col"'),
    ],
)
def test_a_map_that_could_mislead_is_refused(tmp_path, text, why):
    with pytest.raises(Refusal, match=why):
        cores(write(tmp_path, {"cores.csv": text}))
