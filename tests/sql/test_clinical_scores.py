"""Worked examples at every boundary of each score. A change to the healthy patient below is one case."""

import pandas as pd
import pytest

from lymphlake.lake.store import Lake
from tests.support import load, rows, write

HEALTHY = {"age": 40, "ldh_ratio": 1, "stage": 2, "ecog": 1, "extranodal_sites": 1, "major_organ_involved": 0}
ALL_FIVE = {"age": 76, "ldh_ratio": 3.1, "stage": 4, "ecog": 2, "extranodal_sites": 2, "major_organ_involved": 1}
IPI = "ipi, ipi_min, ipi_max, ipi_group, r_ipi_group"
NCCN = "nccn_ipi, nccn_ipi_group"
RR = "rr_status, relapsed_refractory"

CASES = [
    ({}, IPI, (0, 0, 0, "low", "very good")),
    ({"age": 60}, "ipi", (0,)),
    *(
        ({name: level}, IPI, (1, 1, 1, "low", "good"))
        for name, level in {"age": 60.1, "ldh_ratio": 1.01, "stage": 3, "ecog": 2, "extranodal_sites": 2}.items()
    ),
    ({"age": 61, "stage": 3}, IPI, (2, 2, 2, "low-intermediate", "good")),
    ({"age": 61, "stage": 3, "ecog": 3}, IPI, (3, 3, 3, "high-intermediate", "poor")),
    (ALL_FIVE | {"ecog": 0}, IPI, (4, 4, 4, "high", "poor")),
    (ALL_FIVE, IPI, (5, 5, 5, "high", "poor")),
    ({"ldh_ratio": None}, IPI, (None, 0, 1, "low", None)),
    ({"ldh_ratio": None, "age": 61}, IPI, (None, 1, 2, None, "good")),
    (ALL_FIVE | {"ldh_ratio": None}, IPI, (None, 4, 5, "high", "poor")),
    ({"ipi": 3}, "ipi, ipi_computed, r_ipi_group", (3, 0, "poor")),
    ({}, NCCN, (0, "low")),
    *(({"age": age}, "nccn_ipi", (points,)) for age, points in {40.1: 1, 60: 1, 60.1: 2, 75: 2, 75.1: 3}.items()),
    *(({"ldh_ratio": ratio}, "nccn_ipi", (points,)) for ratio, points in {1.01: 1, 3: 1, 3.01: 2}.items()),
    ({"age": 61}, NCCN, (2, "low-intermediate")),
    ({"age": 76}, NCCN, (3, "low-intermediate")),
    ({"age": 76, "stage": 3}, NCCN, (4, "high-intermediate")),
    ({"age": 76, "stage": 3, "ecog": 2}, NCCN, (5, "high-intermediate")),
    ({"age": 76, "stage": 3, "ecog": 2, "major_organ_involved": None, "cns_involved": 1}, NCCN, (6, "high")),
    (ALL_FIVE, NCCN, (8, "high")),
    ({"major_organ_involved": None}, NCCN, (None, "low")),
    ({"major_organ_involved": None, "extranodal_sites": 0}, "nccn_ipi", (0,)),
    ({"ldh_ratio": None}, NCCN, (None, None)),
    ({"cd10_percent": 30}, "hans", ("GCB",)),
    ({"cd10_percent": 29, "bcl6_percent": 29}, "hans", ("non-GCB",)),
    ({"cd10_percent": 0, "bcl6_percent": 30, "mum1_percent": 30}, "hans", ("non-GCB",)),
    ({"cd10_percent": 0, "bcl6_percent": 30, "mum1_percent": 29}, "hans", ("GCB",)),
    ({"cd10_percent": 0, "bcl6_percent": 30}, "hans", (None,)),
    ({"bcl6_percent": 0, "mum1_percent": 90}, "hans", (None,)),
    ({"myc_percent": 40, "bcl2_percent": 50}, "double_expressor", (True,)),
    ({"myc_percent": 39, "bcl2_percent": 50}, "double_expressor", (False,)),
    ({"myc_percent": 40, "bcl2_percent": 49}, "double_expressor", (False,)),
    ({"myc_percent": 39}, "double_expressor", (False,)),
    ({"myc_percent": 40}, "double_expressor", (None,)),
    ({"myc_fish": 1, "bcl2_fish": 1}, "double_hit, double_hit_2016", (True, True)),
    ({"myc_fish": 1, "bcl2_fish": 0, "bcl6_fish": 1}, "double_hit, double_hit_2016", (False, True)),
    ({"myc_fish": 1, "bcl2_fish": 0}, "double_hit, double_hit_2016", (False, None)),
    ({"myc_fish": 0}, "double_hit, double_hit_2016", (False, False)),
    ({"response": "PD"}, RR, ("refractory", True)),
    ({"response": "CR", "progressed": 1, "pfs_years": 0.08}, RR, ("refractory", True)),
    ({"response": "CR", "progressed": 1, "pfs_years": 0.09}, RR, ("relapsed", True)),
    ({"pfs_event": 1, "pfs_years": 1, "dead": 1, "os_years": 2}, RR, ("R/R", True)),
    ({"response": "CR", "pfs_event": 0, "pfs_years": 3}, RR, ("non-R/R", False)),
    (
        {"response": "CR", "pfs_event": 0, "pfs_years": 2.99},
        RR + ", rr_unknown_because",
        ("unknown", None, "follow-up is too short"),
    ),
    (
        {"pfs_event": 1, "pfs_years": 1, "dead": 1, "os_years": 1},
        RR + ", rr_unknown_because",
        ("unknown", None, "died without known progression"),
    ),
    ({"response": "PR"}, RR + ", no_cr", ("unknown", None, True)),
    ({"rr_status": "no"}, RR, ("non-R/R", False)),
]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scores")
    table = pd.DataFrame([{"patient_id": number} | HEALTHY | changes for number, (changes, *_) in enumerate(CASES)])
    load(lake := Lake(folder / "lake"), write(folder / "c", {"clinical.csv": table}))
    connection = lake.connect()
    connection.execute("create temp table everything as from risk_scores join outcomes using (cohort, patient_id)")
    return lake, connection


@pytest.mark.parametrize("number", range(len(CASES)), ids=[str(changes) for changes, *_ in CASES])
def test_a_worked_example(scored, number):
    _, columns, expected = CASES[number]
    assert scored[1].execute(f"select {columns} from everything where patient_id = ?", [str(number)]).fetchall() == [
        expected
    ]


def test_a_recorded_score_that_disagrees_is_an_issue(scored):
    [(message,)] = rows(scored[0], "select message from data_issues where severity != 'info'")
    assert "the recorded IPI is 3, but its inputs give 0" in message


def test_the_bcl2_cut_off_is_a_setting(lake, tmp_path):
    write(lake.root, {"lake.yaml": {"clinical": {"bcl2_cutoff_percent": 70}}})
    load(lake, write(tmp_path / "c", {"clinical.csv": "id,MYC IHC,BCL2 IHC\na,40,69\nb,40,70\n"}))
    assert rows(lake, "select double_expressor from risk_scores order by patient_id") == [(False,), (True,)]


def test_the_summary_is_by_kaplan_meier(lake, tmp_path):
    load(lake, write(tmp_path / "c", {"clinical.csv": "id,os_years,dead\na,0.5,0\nb,1,1\nc,2,1\nd,3,0\ne,4,0\n"}))
    assert rows(lake, "select n_deaths, survival_2y, median_follow_up_years from cohort_summary") == [
        (2, pytest.approx(3 / 4 * 2 / 3), 3)
    ]
