"""The tables that a paper prints, from lifelines: Kaplan-Meier curves, Cox tables and cumulative incidence."""

import warnings

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.exceptions import ConvergenceError, ConvergenceWarning
from lifelines.statistics import multivariate_logrank_test, proportional_hazard_test

from lymphlake.models.survival.curves import kaplan_meier
from lymphlake.models.validation.data import CannotFit, Outcome


def logrank_p(groups: np.ndarray, outcome: Outcome) -> float:
    return (
        float(multivariate_logrank_test(outcome.time, groups, outcome.event).p_value)
        if len(set(groups)) > 1
        else np.nan
    )


def survival_curves(groups: np.ndarray, outcome: Outcome) -> pd.DataFrame:
    curves = []
    for group in sorted(set(groups)):
        fitted = KaplanMeierFitter().fit(outcome.years[groups == group], outcome.event[groups == group])
        low, high = fitted.confidence_interval_.to_numpy().T
        columns = {
            "time_years": fitted.timeline,
            "survival": fitted.survival_function_.to_numpy()[:, 0],
            "ci_low": low,
            "ci_high": high,
        }
        curves.append(pd.DataFrame(columns | {"risk_group": group, "n_at_risk": fitted.event_table.at_risk.to_numpy()}))
    return pd.concat(curves).assign(logrank_p=logrank_p(groups, outcome))


def cox_table(terms: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """On the patients who have every term. A fit that lifelines doubts is refused, not reported."""
    data = (
        terms.astype(float)
        .reset_index(drop=True)
        .assign(_time=outcome.time, _event=outcome.event, _stratum=outcome.strata)
        .dropna()
    )
    varying = [term for term in terms if data[term].nunique() > 1]
    strata = ["_stratum"] if data._stratum.nunique() > 1 else []
    data = data[[*varying, "_time", "_event", *strata]]
    if not varying or data._event.sum() < 3 * len(varying):
        raise CannotFit(f"{data._event.sum()} events are too few for a table of {len(varying)} varying terms.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", ConvergenceWarning)
            fitted = CoxPHFitter().fit(
                data, "_time", "_event", strata=strata or None, fit_options={"r_precision": 1e-12}
            )
    except (ConvergenceError, ConvergenceWarning) as error:
        raise CannotFit(f"the Cox table did not converge: {str(error).strip().split('. ')[0]}.") from error
    names = {
        "exp(coef)": "hazard_ratio",
        "exp(coef) lower 95%": "ci_low",
        "exp(coef) upper 95%": "ci_high",
        "p": "p_value",
    }
    table = fitted.summary[list(names)].rename(columns=names)
    table["proportional_hazards_p"] = proportional_hazard_test(fitted, data, time_transform="km").summary.p
    return table.rename_axis("term").reset_index().assign(n_patients=len(data), n_events=data._event.sum())


def cumulative_incidence(groups: np.ndarray, outcome: Outcome, causes: np.ndarray) -> pd.DataFrame:
    """Aalen-Johansen. lifelines' own breaks tied times at random, so its figures would not repeat."""
    curves = []
    for group in sorted(set(groups)):
        time, event, cause = (part[groups == group] for part in (outcome.years, outcome.event, causes))
        alive = kaplan_meier(time, event)
        at = np.searchsorted(alive.times, time)
        each_death = -np.diff(alive.values) / np.maximum(np.bincount(at, event), 1)
        for name in sorted(set(causes[outcome.event])):
            incidence = np.cumsum(each_death * np.bincount(at, event & (cause == name)))
            curves.append(
                pd.DataFrame({"risk_group": group, "cause": name, "time_years": alive.times, "incidence": incidence})
            )
    return pd.concat(curves)
