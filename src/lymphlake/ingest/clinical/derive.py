"""What follows from several of a patient's columns together."""

import numpy as np
import pandas as pd

from lymphlake.ingest.issues import Issues

LONG_FOLLOW_UP_YEARS = 25
SHORT_FOLLOW_UP_YEARS = 0.25
WORKING_COLUMNS = ["ldh_value", "ldh_upper_limit", "regimen_rituximab", "days_to_death", "days_to_last_follow_up"]
DATES = ["start_date", "death_date", "last_seen_date", "progression_date", "birth_date"]


class Patients:
    """One row a patient, in which an absent column reads as unknown."""

    def __init__(self, frame: pd.DataFrame, issues: Issues) -> None:
        self.frame, self.issues = frame, issues

    def has(self, *names: str) -> bool:
        return all(name in self.frame for name in names)

    def number(self, name: str) -> pd.Series:
        return self.frame[name].astype(float) if self.has(name) else pd.Series(np.nan, self.frame.index)

    def flag(self, name: str) -> pd.Series:
        return self.number(name).astype("boolean")

    def fill(self, name: str, values: pd.Series) -> None:
        """Where the file gives nothing."""
        self.frame[name] = self.number(name).fillna(values.astype(float))

    def clear(self, rows: pd.Series, names: list[str], severity: str, why: str) -> None:
        rows = rows.fillna(False).astype(bool)
        for patient, row in self.frame[rows].iterrows():
            self.issues.add(severity, row.source_file, f"patient {patient} {why}", row.source_row)
        for name in filter(self.has, names):
            self.frame[name] = self.number(name).mask(rows)


def _from_dates(patients: Patients, os_refused: bool) -> None:
    def years(name: str, since: str = "start_date") -> pd.Series:
        end, start = patients.number(name), patients.number(since)
        return (end.where(end > 0) - start.where(start > 0)) / 365.25

    age = years("start_date", "birth_date")
    patients.fill("age_years", age.where(age.between(0, 115)).round(1))
    has_died, was_seen = patients.number("death_date").notna(), patients.number("last_seen_date").notna()
    if patients.has("death_date") and not os_refused:
        conflict = has_died & ~patients.flag("os_event")
        patients.fill("os_event", has_died.where(has_died | was_seen))
        patients.clear(
            conflict,
            ["os_event", "os_years", "death_date"],
            "warning",
            "is alive but has a date of death: OS is left unknown.",
        )
    if patients.has("progression_date"):
        patients.fill(
            "progressed",
            patients.number("progression_date")
            .notna()
            .where(has_died | was_seen | patients.number("progression_date").notna()),
        )
    if not patients.has("start_date"):
        return
    # With a column for the date of death, a dead patient's last visit is not the time of death.
    ends_in_death = patients.flag("os_event").fillna(False) & patients.has("death_date")
    patients.fill("os_years", years("death_date").where(ends_in_death, years("last_seen_date")))
    if patients.has("progression_date"):
        progressed = patients.flag("progressed").fillna(False)
        patients.fill("pfs_years", years("progression_date").where(progressed, patients.number("os_years")))


def _outcomes(patients: Patients, refused: set[str], pfs_ends_at_progression: bool) -> None:
    _from_dates(patients, "os_event" in refused)
    died = patients.flag("os_event").fillna(False)
    patients.fill("os_years", patients.number("days_to_death").where(died, patients.number("days_to_last_follow_up")))
    if pfs_ends_at_progression:
        os, pfs = patients.number("os_years"), patients.number("pfs_years")
        patients.fill("progressed", (pfs < os).where(os.notna() & pfs.notna()))
    if patients.has("pfs_years") and "pfs_event" not in refused:
        patients.fill(
            "pfs_event", patients.flag("progressed") | (patients.flag("os_event") & patients.flag("progressed").notna())
        )
    for endpoint in ("os", "pfs"):
        time, event = f"{endpoint}_years", f"{endpoint}_event"
        why = f"has an end date before the start date: {endpoint.upper()} time is left unknown."
        patients.clear(patients.number(time) < 0, [time], "warning", why)
        why = f"has no event and a time of 0, which is no follow-up: {endpoint.upper()} is left unknown."
        patients.clear((patients.number(time) == 0) & ~patients.flag(event), [time, event], "info", why)


def _check_follow_up(patients: Patients) -> None:
    times = patients.number("os_years").dropna()
    if len(times) and (
        times.max() > LONG_FOLLOW_UP_YEARS or (len(times) >= 20 and times.max() < SHORT_FOLLOW_UP_YEARS)
    ):
        message = (
            f"the longest follow-up is {times.max():.3g} years, which is implausible for a lymphoma cohort. "
            "Check the time's unit, and set `time_unit` in cohort.yaml if it is wrong."
        )
        patients.issues.add("warning", patients.frame.source_file[times.idxmax()], message, column="os_time")


def derive(
    patients: Patients, ldh_limit: float | None, refused: set[str], pfs_ends_at_progression: bool
) -> pd.DataFrame:
    """The stored columns. `refused` names the fields that the file has but that could not be read."""
    limit = patients.number("ldh_upper_limit").fillna(ldh_limit or np.nan)
    if patients.number("ldh_value").notna().any() and limit.isna().all():
        patients.issues.questions.append("ldh_upper_limit: 250   (your laboratory's)")
        message = (
            "LDH is a value, with no upper limit of normal, so it is left unknown. "
            "Add to cohort.yaml, under clinical:  "
        )
        patients.issues.add("warning", patients.frame.source_file.iloc[0], message + patients.issues.questions[-1])
    patients.fill("ldh_ratio", patients.number("ldh_value") / limit)
    patients.fill("rituximab", patients.number("regimen_rituximab"))
    _outcomes(patients, refused, pfs_ends_at_progression)
    _check_follow_up(patients)
    return patients.frame.drop(columns=WORKING_COLUMNS + DATES, errors="ignore")
