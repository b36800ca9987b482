import pandas as pd
import pytest

from lymphlake.errors import Refusal
from tests.support import messages, read, write


def column(tmp_path, header, cells, name, **config):
    files = {
        "clinical.csv": pd.DataFrame({"patient_id": range(len(cells)), header: cells}),
        "cohort.yaml": {"clinical": config},
    }
    tables, issues = read(write(tmp_path, files), "clinical")
    return [None if pd.isna(cell) else cell for cell in tables["clinical"].reindex(columns=[name])[name]], issues


@pytest.mark.parametrize(
    ("header", "cells", "name", "expected"),
    [
        (
            "Stage",
            ["I", "IIE", "iii b", "Stage IVA", "4B", "2.0", "III-IV", "2.5", "5", "unk"],
            "stage",
            [1, 2, 3, 4, 4, 2, 4, None, None, None],
        ),
        ("Stage", ["0", "1", "1"], "stage", [None] * 3),
        ("ECOG PS", ["0-1", "2-3", "0", "8"], "ecog", [1, 3, 0, None]),
        ("EN", ["4+", ">1", "0"], "extranodal_sites", [4, 2, 0]),
        ("IPI", ["0-1", "3"], "ipi_recorded", [None, 3]),
        ("LDH", ["H", "N", "raised", "not done"], "ldh_elevated", [True, False, True, None]),
        ("LDH", ["1", "0"], "ldh_elevated", [True, False]),
        ("LDH ratio", ["2.02", "1", "-1"], "ldh_ratio", [2.02, 1, None]),
        ("LDH (U/L)", ["500", "200"], "ldh_ratio", [None, None]),
        ("Gender", ["F", "male", "1"], "sex", ["female", "male", None]),
        ("Sex (1=male, 2=female)", ["1", "2"], "sex", ["male", "female"]),
        ("B symptoms", ["1", "2"], "b_symptoms", [None, None]),
        ("Response", ["Complete response", "CRu", "pr", "No response"], "response", ["CR", "CR", "PR", "NR"]),
        ("Regimen", ["R-CHOP", "CHOP", "DA-EPOCH-R", "RCHOP21", "CHOP-R", "trial"], "rituximab", [1, 0, 1, 1, 1, None]),
        ("BCL2 IHC", ["70%", "0", "<30", "pos"], "bcl2_percent", [70, 0, 29, None]),
        ("BCL2 IHC", ["70%", "0", "pos"], "bcl2_positive", [None, None, True]),
        ("CD10", ["1", "0", "no data"], "cd10_positive", [True, False, None]),
        ("CD10", ["+", "-"], "cd10_positive", [True, False]),
        ("MYC IHC", ["0.4", "1"], "myc_percent", [40, 100]),
        ("MYC IHC", ["0", "2", "3"], "myc_percent", [None] * 3),
        ("MYC FISH", ["rearranged", "neg"], "myc_rearranged", [True, False]),
        ("hb", ["12.5", "13", "88.8"], "haemoglobin_g_l", [125, 130, None]),
        ("Hb (mmol/L)", ["8"], "haemoglobin_g_l", [pytest.approx(128.9, abs=0.1)]),
        ("Hemoglobin", ["12 g/dL", "120 g/L"], "haemoglobin_g_l", [120, 120]),
        ("WBC", ["7000", "5500", "6000"], "leukocytes_1e9_l", [7, 5.5, 6]),
        ("WBC (x10^9/L)", ["7", "8888", "5"], "leukocytes_1e9_l", [7, None, 5]),
        ("Platelets", ["250", "300", "999"], "platelets_1e9_l", [250, 300, None]),
        ("Lymphocytes (%)", ["20", "30"], "lymphocytes_1e9_l", [None, None]),
        ("Age > 60", ["1", "0"], "age_years", [None, None]),
    ],
)
def test_a_column_is_read_as_people_write_it(tmp_path, header, cells, name, expected):
    assert column(tmp_path, header, cells, name)[0] == expected


def test_an_ldh_value_is_divided_by_its_limit(tmp_path):
    assert column(tmp_path, "LDH", ["500", "200"], "ldh_ratio", ldh_upper_limit=250)[0] == [2, 0.8]
    assert read(write(tmp_path, {"clinical.csv": "id,LDH,LDH ULN\na,300,200\n"}), "clinical")[0][
        "clinical"
    ].ldh_ratio.tolist() == [1.5]


def test_a_value_that_is_dropped_is_reported_with_its_row(tmp_path):
    assert 'row 3, column "ECOG": "8"' in messages(column(tmp_path, "ECOG", ["1", "8"], "ecog")[1], "warning")


def test_lines_added_to_cohort_yaml_join_those_already_there(tmp_path):
    settings = "slides:\nclinical:\n  values: {os_event: {0: true, 1: false}}\nclinical:\n  values: {sex: {1: male}}\n"
    files = {"clinical.csv": "id,sex,os_years,status\na,1,2,0\n", "cohort.yaml": settings}
    table = read(write(tmp_path, files), "clinical")[0]["clinical"]
    assert (table.sex[0], table.os_event[0]) == ("male", 1)
    with pytest.raises(Refusal, match="twice"):
        read(write(tmp_path, {"cohort.yaml": settings + "  values: {os_event: {0: false}}"}), "clinical")


def test_stated_codes_are_missing(tmp_path):
    assert column(tmp_path, "age", ["99", "50"], "age_years", missing={"age": [99]})[0] == [None, 50]


def test_other_columns_are_kept_but_identifiers_are_not(tmp_path):
    table = pd.DataFrame(
        {
            "patient_id": ["a", "b", "c"],
            "Patient Name": ["Secret A", "Secret B", "Secret C"],
            "Nom": ["Jean Secret", "Anne Secret", "Luc Secret"],
            "MRN": ["5550001", "5550002", "5550003"],
            "Biopsy": ["2019-05-17", "", "17/05/2019"],
            "DOB": ["not 1955", "1955-01-01", "1955-02-02"],
            "contact": ["secret@example.org", "", ""],
            "Bulky": ["yes", "no", "NA"],
        }
    )
    tables, issues = read(write(tmp_path, {"clinical.csv": table}), "clinical")
    assert tables["clinical_other"].to_numpy().tolist() == [["a", "Bulky", "yes"], ["b", "Bulky", "no"]]
    everything = messages(issues) + "".join(frame.to_csv() for frame in tables.values())
    assert not [secret for secret in ("ecret", "555000", "2019", "1955") if secret in everything]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("clinical: {colums: {}}", "colums"),
        ("clinical: {columns: {os_time: Gone}}", "Gone"),
        ("clinical: {columns: {heigth: age}}", "heigth"),
        ("a: [", "YAML"),
    ],
)
def test_a_mistake_in_cohort_yaml_is_named(tmp_path, settings, named):
    with pytest.raises(Refusal, match=named):
        read(write(tmp_path, {"clinical.csv": "id,age\na,50\n", "cohort.yaml": settings}), "clinical")
