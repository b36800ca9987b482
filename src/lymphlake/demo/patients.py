"""Synthetic patients, with stated effects planted in their outcomes."""

import numpy as np
import pandas as pd

N_GENES, N_MODULE = 300, 40
NULL_DRAWS = 300
LOG_HAZARD = {"nuclear_size": 1.2, "gene_module": 1.2, "ipi": 0.7}
"""Of death, for one SD of each trait and one point of the IPI."""
LOG_ODDS = {"nuclear_size": 2.2, "ipi": 1.7}
"""Of relapse."""


def _draw_outcomes(traits: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    log_hazard, log_odds = (traits[list(effects)] @ pd.Series(effects) for effects in (LOG_HAZARD, LOG_ODDS))
    death, last_seen = rng.exponential(5 * np.exp(-log_hazard)), rng.uniform(3, 12, len(traits))
    columns = {"os_years": (np.minimum(death, last_seen) + 0.01).round(2), "dead": death <= last_seen}
    return pd.DataFrame(columns | {"relapsed_refractory": rng.logistic(log_odds) > 0}, traits.index)


def _largest_association(outcomes: pd.DataFrame, traits: pd.DataFrame) -> float:
    return float(np.abs(np.corrcoef(outcomes.rank().T, traits.T)[: outcomes.shape[1], outcomes.shape[1] :]).max())


def draw_patients(prefix: str, n: int, planted: bool, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clinical table, and each patient's hidden traits. Unless `planted`, outcomes depend on nothing."""
    ids = pd.Index([f"{prefix}{number:03}" for number in range(1, n + 1)], name="patient_id")
    clinical = pd.DataFrame(
        {
            "age": np.clip(rng.normal(62, 13, n), 20, 92).round(),
            "sex": rng.choice(["female", "male"], n),
            "stage": rng.integers(1, 5, n),
            "ecog": rng.choice(4, n, p=[0.3, 0.35, 0.25, 0.1]),
            "ldh_elevated": rng.integers(2, size=n),
            "extranodal_sites": rng.poisson(1.1, n),
            "haemoglobin (g/L)": rng.normal(126, 18, n).round(),
            "regimen": rng.choice(["R-CHOP", "CHOP"], n, p=[0.7, 0.3]),
        },
        ids,
    )
    points = (
        clinical.age > 60,
        clinical.stage >= 3,
        clinical.ecog >= 2,
        clinical.ldh_elevated == 1,
        clinical.extranodal_sites >= 2,
    )
    traits = pd.DataFrame(rng.normal(size=(n, 2)), ids, ["nuclear_size", "gene_module"]).assign(
        ipi=np.sum(points, axis=0) - 2.2
    )
    if planted:
        return clinical.join(_draw_outcomes(traits, rng)), traits
    # One cohort this small always shows some association by chance, so the outcomes are the draw that shows least.
    draws = [_draw_outcomes(0 * traits, rng) for _ in range(NULL_DRAWS)]
    everything = traits.join(clinical.select_dtypes("number"))
    return clinical.join(min(draws, key=lambda outcomes: _largest_association(outcomes, everything))), traits


def draw_fpkm(traits: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Genes by patients. The first 40 follow the patient's gene module; each cohort also shifts every gene its own
    way.
    """
    level = np.random.default_rng(0).uniform(2, 8, N_GENES) + rng.normal(0, 0.3, N_GENES)
    log2 = level[:, None] + rng.normal(0, 0.8, (N_GENES, len(traits)))
    log2[:N_MODULE] += 0.9 * np.resize([1, -1], N_MODULE)[:, None] * traits.gene_module.to_numpy()
    return pd.DataFrame(
        2**log2, pd.Index([f"GENE{number}" for number in range(1, N_GENES + 1)], name="gene"), traits.index
    ).round(2)
