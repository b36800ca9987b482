"""The `models` section of lake.yaml."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from lymphlake.settings import Settings

NORMAL_RANGES = {
    "haemoglobin_g_l": (120.0, 170.0),
    "albumin_g_l": (35.0, 50.0),
    "beta2_microglobulin_mg_l": (0.0, 3.0),
    "erythrocytes_1e12_l": (3.8, 5.8),
    "leukocytes_1e9_l": (4.0, 11.0),
    "lymphocytes_1e9_l": (1.0, 4.0),
    "neutrophils_1e9_l": (2.0, 7.5),
    "monocytes_1e9_l": (0.2, 0.8),
    "platelets_1e9_l": (150.0, 400.0),
}
"""Usual adult ranges. A laboratory's own may differ."""


class ValidationSettings(Settings):
    seed: int = 0
    folds: Annotated[int, Field(ge=2)] = 5
    repeats: PositiveInt = 10
    costly_repeats: PositiveInt = 2
    """For forests, networks and models on thousands of genes."""
    bootstraps: Annotated[int, Field(ge=20)] = 1000
    min_events: PositiveInt = 15
    horizons_years: tuple[PositiveFloat, ...] = (2.0, 5.0)


class CoxSettings(Settings):
    l1_ratio: Annotated[float, Field(ge=0, le=1)] = 0
    """0 is ridge; above it, the elastic net."""


class ExpressionSettings(Settings):
    genes_per_split: PositiveInt = 60
    gene_folds: Annotated[int, Field(ge=2)] = 12
    early_censoring: Literal["median", "half_mean"] = "median"
    """Patients censored before this time are given the mean survival."""
    cut_years: PositiveFloat | None = None
    """A fixed time between short and long, in place of the median."""
    soft_classes: bool = False
    """Weights each patient in the class moments by a logistic function of survival time."""
    min_gene_share: Annotated[float, Field(gt=0, le=1)] = 0.8
    genes: str | None = None
    """A file of gene symbols, one a line, to which the models keep."""


class RelapseSettings(Settings):
    follow_up_years: PositiveFloat = 3.0
    normal_ranges: Annotated[dict[str, tuple[float, float]], AfterValidator(lambda own: NORMAL_RANGES | own)] = (
        NORMAL_RANGES
    )
    predictors: list[str] = []
    """Columns of `clinical_other` to use as well. Name only what is known when treatment begins."""
    max_variables: PositiveInt = 42
    trials: PositiveInt = 100
    max_epochs: PositiveInt = 40
    tiles_per_step: PositiveInt = 256
    """Training draws at most this many tiles of a bag at a time. Scoring uses them all."""


class ModelSettings(Settings):
    validation: ValidationSettings = ValidationSettings()
    cox: CoxSettings = CoxSettings()
    expression: ExpressionSettings = ExpressionSettings()
    relapse: RelapseSettings = RelapseSettings()
