"""How groups of patients differ in other measurements."""

import numpy as np
import pandas as pd
from scipy import stats


def _p_value(values: pd.Series, groups: pd.Series) -> float:
    """Fisher's or the chi-squared test for a flag, and Kruskal-Wallis for a number."""
    if values.nunique() < 2 or groups.nunique() < 2:
        return np.nan
    if values.nunique() > 2:
        return stats.kruskal(*(part for _, part in values.groupby(groups))).pvalue
    table = pd.crosstab(groups, values)
    return (stats.fisher_exact if len(table) == 2 else stats.chi2_contingency)(table).pvalue


def associations(groups: np.ndarray, measurements: pd.DataFrame) -> pd.DataFrame:
    """Rows of `group_associations`."""
    measurements, labels, parts = measurements.reset_index(drop=True), pd.Series(groups), []
    for term in measurements.dropna(axis=1, how="all"):
        values = measurements[term].dropna().astype(float)
        summary = values.groupby(labels).agg(mean="mean", n_patients="count").rename_axis("risk_group").reset_index()
        parts.append(summary.assign(term=term, p_value=_p_value(values, labels[values.index])))
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts)
    p_values = table.groupby("term").p_value.first().dropna()
    return table.assign(fdr=table.term.map(pd.Series(stats.false_discovery_control(p_values), p_values.index)))
