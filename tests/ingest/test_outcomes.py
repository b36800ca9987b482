import pytest

from tests.support import messages, read, write


def clinical(tmp_path, text, **config):
    tables, issues = read(write(tmp_path, {"clinical.csv": text, "cohort.yaml": {"clinical": config}}), "clinical")
    assert "unexpectedly" not in messages(issues)
    return tables["clinical"].set_index("patient_id"), issues


def events(tmp_path, header, cells, **config):
    body = "".join(f"p{n},50,{n + 1},{cell}\n" for n, cell in enumerate(cells))
    table, issues = clinical(tmp_path, f'patient_id,age,os_years,"{header}"\n{body}', **config)
    assert table.age_years.tolist() == [50] * len(cells)
    return [bool(event) for event in table.reindex(columns=["os_event"]).os_event.dropna()], issues


@pytest.mark.parametrize(
    ("header", "died", "alive"),
    [
        ("dead", "1", "0"),
        ("Dead", "1.0", "0.0"),
        ("OS_EVENT", "Yes", "no"),
        ("death", "TRUE", "FALSE"),
        ("status", "dead", "Alive"),
        ("OS_STATUS", "1:DECEASED", "0:LIVING"),
        ("Censored", "DECEASED", "LIVING"),
        ("alive", "0", "1"),
        ("Alive (1=yes)", "0", "1"),
        ("Dead (0 = yes, 1 = no)", "0", "1"),
        ("Status (1=alive, 0=dead)", "0", "1"),
        ("Dead (1=alive, 0=dead)", "0", "1"),
        ("status (alive=0, dead=1)", "1", "0"),
        ("status alive 1 dead 0", "0", "1"),
        ("Status (1=alive, 2=dead)", "2", "1"),
        ("Status at Follow_up_ 0 Alive_ 1 Dead", "1", "0"),
    ],
)
def test_an_unmistakable_event_is_read(tmp_path, header, died, alive):
    assert events(tmp_path, header, [died, alive, alive])[0] == [True, False, False]


def test_spellings_may_be_mixed(tmp_path):
    assert events(tmp_path, "os_event", ["1", "1.0", "Yes", "dead", "1:DECEASED", "0"])[0] == [True] * 5 + [False]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Censored", "10"),
        ("status", "10"),
        ("os_status", "10"),
        ("vital status", "yn"),
        ("dead", "12"),
        ("Dead (1=A, 0=B)", "10"),
        ("dead", ["1", "deda"]),
    ],
)
def test_an_unclear_event_is_refused_and_the_rest_is_loaded(tmp_path, header, cells):
    found, issues = events(tmp_path, header, cells)
    assert found == []
    assert header in messages(issues, "error")
    assert "values: {os_event:" in messages(issues, "error")


def test_naming_the_column_does_not_settle_its_polarity(tmp_path):
    assert events(tmp_path, "X", "10", columns={"os_event": "X"})[0] == []
    assert events(tmp_path, "X", "10", columns={"os_event": "X"}, values={"os_event": {0: True, 1: False}})[0] == [
        False,
        True,
    ]


def test_a_formats_codes_hold_only_for_its_own_column(tmp_path):
    text = "patient_id,HANS,ECOG PS,EN,OS,PFS,Follow-up Status,X\na,1,0,0,2,2,1,0\nb,0,0,0,3,3,0,1\n"
    assert clinical(tmp_path, text, columns={"os_event": "follow-up status"})[0].os_event.tolist() == [1, 0]
    assert "values: {os_event:" in messages(clinical(tmp_path, text, columns={"os_event": "X"})[1], "error")


def test_two_event_columns_must_agree(tmp_path):
    table, issues = clinical(tmp_path, "id,os_years,dead,vital status\na,1,1,alive\nb,2,0,dead\n")
    assert "os_event" not in table
    assert "disagrees" in messages(issues, "error")


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("OS_MONTHS", "24"),
        ("os (days)", "730.5"),
        ("Overall Survival years", "2"),
        ("OS.yrs", "2"),
        ("OS", "24 months"),
    ],
)
def test_a_time_with_a_unit_is_in_years(tmp_path, header, cell):
    assert clinical(tmp_path, f"id,{header},dead\na,{cell},1\n")[0].os_years.tolist() == [2]


def test_a_time_with_no_unit_or_two_is_refused(tmp_path):
    for header, config in (("OS", {}), ("os_months", {"time_unit": "years"})):
        table, issues = clinical(tmp_path, f"id,{header},dead\na,24,1\n", **config)
        assert table.os_years.isna().all()
        assert "time_unit" in messages(issues, "error")
    assert clinical(tmp_path, "id,OS,dead\na,24,1\n", time_unit="months")[0].os_years.tolist() == [2]


def test_codes_for_unknown_are_not_times(tmp_path):
    table, _ = clinical(tmp_path, "id,os_days,dead\na,0,0\nb,0,1\nc,999,0\nd,999,1\ne,999,0\nf,-1,0\ng,400,1\n")
    assert table.os_years.dropna().index.tolist() == ["b", "g"]
    assert table.os_event.isna().tolist() == [True] + [False] * 6


def test_an_implausible_follow_up_draws_a_warning(tmp_path):
    assert "implausible" in messages(clinical(tmp_path, "id,os_years,dead\na,32,0\nb,3,1\n")[1], "warning")


DATES = "id,Date of birth,Diagnosis date,Date of death,Last follow-up\na,{}\nb,{}\n"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("1950-03-02,2010-03-02,2012-03-02,", "1960-03-25,2010-03-25,,2014-03-25"),
        ("02/03/1950,02/03/2010,02/03/2012,", "25/03/1960,25/03/2010,,25/03/2014"),
        ("3/2/50,3/2/10,3/2/12,", "3/25/60,3/25/10,,3/25/14"),
        ("2 Mar 1950,2-Mar-2010,March 2 2012,", "25.03.1960,25.03.2010,,2014-03-25 00:00:00"),
    ],
)
def test_dates_become_intervals_and_are_dropped(tmp_path, a, b):
    table, _ = clinical(tmp_path, DATES.format(a, b))
    assert table.os_years.tolist() == pytest.approx([2, 4], abs=0.01)
    assert table.age_years.tolist() == [60, 50]
    assert table.os_event.tolist() == [1, 0]
    assert not [column for column in table if "date" in column]


def test_an_ambiguous_day_and_month_are_refused(tmp_path):
    text = DATES.format(",02/03/2010,01/09/2010,", ",05/03/2010,,04/03/2011")
    table, issues = clinical(tmp_path, text)
    assert table.os_years.isna().all()
    assert "date_order" in messages(issues, "error")
    assert clinical(tmp_path, text, date_order="dmy")[0].os_years["a"] == pytest.approx(0.5, abs=0.01)


def test_an_unreadable_date_of_death_is_still_a_death(tmp_path):
    table, _ = clinical(tmp_path, DATES.format(",2010-03-02,Mar 2012,2011-01-01", ",2010-03-25,,2014-03-25"))
    assert table.os_event["a"] == 1
    assert table.os_years.isna().tolist() == [True, False]


def test_the_gdc_export_has_a_row_for_each_treatment(tmp_path):
    header = "case_id\tcase_submitter_id\tdemographic.vital_status\tdays_to_death\t"
    header += "days_to_last_follow_up\tage_at_diagnosis\tgender\ttreatment_type\n"
    body = "".join(
        f"u1\tTCGA-A\tDead\t730.5\t100\t21915\tmale\t{t}\nu2\tTCGA-B\tAlive\t'--\t1461\t'--\tfemale\t{t}\n"
        for t in ("Drug", "Radiation")
    )
    table, issues = clinical(tmp_path, header + body)
    assert table[["os_years", "os_event"]].T.to_dict("list") == {"TCGA-A": [2, 1], "TCGA-B": [4, 0]}
    assert table.age_years["TCGA-A"] == 60
    assert not issues.has_errors


def test_duplicate_rows_that_disagree_lose_that_outcome(tmp_path):
    table, issues = clinical(tmp_path, "id,age,os_years,dead\na,50,1,1\nb,60,2,0\na,50,3,1\n")
    assert table.loc["a", ["os_years", "os_event"]].isna().all()
    assert table.age_years["a"] == 50
    assert "row 4" in messages(issues, "error")
