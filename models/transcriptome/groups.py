"""The four survival groups of Albitar et al. 2022: short and long, each split again, with 60 genes for each split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from lymphlake.models.settings import ExpressionSettings
from lymphlake.models.survival.curves import kaplan_meier
from lymphlake.models.survival.risk import ScoreToRisk
from lymphlake.models.transcriptome.harmonise import Harmoniser
from lymphlake.models.transcriptome.naive_bayes import GeometricNB
from lymphlake.models.transcriptome.selection import effect_sizes, rank_genes
from lymphlake.models.transcriptome.times import estimated_times
from lymphlake.models.validation.data import CannotFit, Inputs, Outcome, Prediction, cohorts_of
from lymphlake.models.validation.splits import fold_numbers

BLOCK = "log_expression"
MIN_SIDE, MIN_DEATHS = 8, 5
"""A split needs this many patients on each side, and this many deaths on its short side."""
CALIBRATION_FOLDS = 5
SPLIT_NAMES = {"": "S/L", "S": "SS/SL", "L": "LS/LL"}
VARIANCE_SMOOTHING = 1e-3
"""A gene that is 0 throughout one class would otherwise outvote all the others."""


def outcome_groups(outcome: Outcome, settings: ExpressionSettings) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Each patient's group by their own survival, their distance below each of their two cuts, and notes.

    These groups are made from the outcome, and so predict nothing. A patient exactly at a cut goes to long.
    """
    times, strata = np.empty(len(outcome)), outcome.strata
    for rows in (strata == stratum for stratum in np.unique(strata)):
        times[rows] = estimated_times(outcome.years[rows], outcome.event[rows], settings.early_censoring)
    groups, margins, notes = np.full(len(times), "", object), np.zeros((2, len(times))), []
    for node in SPLIT_NAMES:
        rows = np.flatnonzero(groups == node)
        medians = pd.Series(times[rows]).groupby(strata[rows]).transform("median").to_numpy()
        cut = settings.cut_years if node == "" and settings.cut_years else medians
        short = times[rows] < cut
        deaths = int(outcome.event[rows][short].sum())
        if min(short.sum(), (~short).sum()) < MIN_SIDE or deaths < MIN_DEATHS:
            why = (
                f"{SPLIT_NAMES[node]} cannot be split: it would set {short.sum()} patients with {deaths} deaths "
                f"against {(~short).sum()}."
            )
            if not node:
                raise CannotFit(why)
            notes.append(f"{why} The group {node} stays whole.")
            continue
        groups[rows] += np.where(short, "S", "L").astype(object)
        margins[len(node), rows] = (cut - times[rows]) / times[rows].std()
        if not node:
            notes.append(
                f"Short is an estimated survival under {np.mean(cut):.2f} years: {short.sum()} of {len(rows)} patients."
            )
    if settings.early_censoring == "median" and kaplan_meier(outcome.years, outcome.event).values[-1] > 0.5:
        notes.append(
            "Median survival is never reached, so each censored patient was given the mean survival, or "
            "their own follow-up if longer."
        )
    return groups, margins, notes


@dataclass(frozen=True)
class Split:
    genes: np.ndarray
    classifier: GeometricNB
    effects: np.ndarray

    @classmethod
    def fit(
        cls, x: np.ndarray, short: np.ndarray, margin: np.ndarray, settings: ExpressionSettings, seed: int
    ) -> Split:
        genes = rank_genes(x, short, fold_numbers(Outcome(short), settings.gene_folds, seed))[
            : settings.genes_per_split
        ]
        chosen, classifier = x[:, genes], GeometricNB(var_smoothing=VARIANCE_SMOOTHING)
        if settings.soft_classes:  # each patient counts toward both classes, more toward the one that they lie in
            weight = expit(4 * margin)
            classifier.fit(np.vstack([chosen, chosen]), np.repeat([True, False], len(x)), np.r_[weight, 1 - weight])
        else:
            classifier.fit(chosen, short)
        return cls(genes, classifier, effect_sizes(chosen, short))

    def log_odds(self, x: np.ndarray) -> np.ndarray:
        """Of short against long."""
        return np.diff(self.classifier.predict_log_proba(x[:, self.genes]))[:, 0]


class SurvivalGroups:
    """The score is the first split's log odds of short survival. The curve, the groups and the genes come from
    `fit`'s patients.
    """

    def __init__(self, settings: ExpressionSettings, horizons: Sequence[float], seed: int = 0) -> None:
        self.settings, self.horizons, self.seed, self.notes = settings, horizons, seed, list[str]()

    def fit(self, inputs: Inputs, outcome: Outcome) -> Self:
        groups, margins, self.notes = outcome_groups(outcome, self.settings)
        self.harmoniser = Harmoniser.fit(inputs[BLOCK], cohorts_of(inputs))
        if self.harmoniser.genes.empty:
            raise CannotFit("no gene varies, and is measured in most patients.")
        x = np.nan_to_num(self.harmoniser(inputs[BLOCK], cohorts_of(inputs)), copy=False)
        self.splits = {}
        for node in SPLIT_NAMES:
            rows = np.array([group.startswith(node) and group != node for group in groups])
            if rows.any():
                short = np.array([group[len(node)] == "S" for group in groups[rows]])
                self.splits[node] = Split.fit(x[rows], short, margins[len(node), rows], self.settings, self.seed)

        short = np.array([group[0] == "S" for group in groups])
        folds, self.held_out_score = fold_numbers(Outcome(short), CALIBRATION_FOLDS, self.seed), np.empty(len(x))
        for test in (folds == fold for fold in range(CALIBRATION_FOLDS)):
            self.held_out_score[test] = Split.fit(
                x[~test], short[~test], margins[0, ~test], self.settings, self.seed
            ).log_odds(x[test])
        spread = max(self.held_out_score.std(), 1e-12)
        platt = LogisticRegression().fit(self.held_out_score[:, None] / spread, short)
        self.platt = float(platt.intercept_[0]), max(0.0, float(platt.coef_[0, 0])) / spread
        self.to_risk = ScoreToRisk.fit(self.held_out_score, outcome, self.horizons)
        return self

    def predict(self, inputs: Inputs) -> Prediction:
        x = self.harmoniser(inputs[BLOCK], cohorts := cohorts_of(inputs))
        score = self.splits[""].log_odds(x)
        groups = np.where(score > 0, "S", "L").astype(object)
        for node in self.splits.keys() - {""}:
            if (rows := groups == node).any():
                groups[rows] += np.where(self.splits[node].log_odds(x[rows]) > 0, "S", "L").astype(object)
        return Prediction(
            score, score > 0, self.to_risk.risk(score, cohorts), groups, expit(self.platt[0] + self.platt[1] * score)
        )

    @property
    def genes(self) -> pd.Index:
        """Those that any split uses."""
        return self.harmoniser.genes[np.unique(np.concatenate([split.genes for split in self.splits.values()]))]

    def coefficients(self) -> pd.Series:
        return pd.concat(
            pd.Series(split.effects, [f"{SPLIT_NAMES[node]}: {gene}" for gene in self.harmoniser.genes[split.genes]])
            for node, split in self.splits.items()
        )
