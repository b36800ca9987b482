"""Quality of expression samples: depth, outliers, principal components, and sex."""

import numpy as np
import pandas as pd

Y_GENES = ("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y")
PCA_GENES = 2000
OUTLIER_MADS = 5
MIN_SEX_GAP = 2.0
"""In log2: the least distance between the sexes at which the genes are taken to have been measured."""


def _far_below(values: np.ndarray, least: float) -> np.ndarray:
    middle = np.nanmedian(values)
    return middle - values > max(least, OUTLIER_MADS * 1.4826 * np.nanmedian(np.abs(values - middle)))


def expressed_sex(expression: pd.DataFrame) -> pd.Series:
    """From XIST against the Y genes. NULL near the middle, and for all where the samples form no two groups."""
    unknown = pd.Series(None, expression.index, dtype=object)
    y, xist = (expression.reindex(columns=genes).mean(axis=1) for genes in (list(Y_GENES), ["XIST"]))
    maleness = y.sub(xist, fill_value=0).dropna()
    if len(maleness) < 6:
        return unknown
    cut = (maleness.min() + maleness.max()) / 2
    for _ in range(20):
        low, high = maleness[maleness <= cut].median(), maleness[maleness > cut].median()
        cut = (low + high) / 2
    spread = np.minimum((maleness - low).abs(), (maleness - high).abs()).mean()
    if not high - low > max(MIN_SEX_GAP, 5 * spread):
        return unknown
    clear = maleness[(maleness - cut).abs() > (high - low) / 6]
    return (clear > cut).map({True: "male", False: "female"}).reindex(expression.index)


def sample_quality(expression: pd.DataFrame) -> pd.DataFrame:
    """For one cohort's log2 values, samples by genes."""
    values = expression.to_numpy()
    detected = (values > np.fmin.reduce(values, axis=None)).sum(axis=1)
    complete = values[:, ~np.isnan(values).any(axis=0)]
    typical = np.median(complete, axis=0) if complete.size else np.empty(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        likeness = np.array([np.corrcoef(row, typical)[0, 1] if len(typical) > 2 else 1 for row in complete])
    outlier = np.isnan(likeness) | _far_below(likeness, 0.15) | _far_below(detected, 0.25 * np.median(detected))
    columns = {"n_genes_detected": detected, "correlation_with_median": likeness, "is_outlier": outlier}
    return pd.DataFrame(columns, expression.index).assign(expressed_sex=expressed_sex(expression))


def principal_components(expression: pd.DataFrame) -> pd.DataFrame:
    """The first three, over the most variable of the genes that every sample has. Nothing is harmonised first."""
    from sklearn.decomposition import PCA

    complete = expression.dropna(axis=1)
    x = complete[complete.var().nlargest(PCA_GENES).index].to_numpy()
    scores = PCA(3, random_state=0).fit_transform(x) if min(x.shape) > 3 else np.nan
    return pd.DataFrame(scores, expression.index, ["pc1", "pc2", "pc3"])
