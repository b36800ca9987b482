"""Lenz's two arms against each other, shuffled controls, and the speed of gene selection and of whole analyses."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from benchmarks.common import COMMAND, DATA, command, timed, watched
from lymphlake.models.catalogue import catalogue
from lymphlake.models.settings import ModelSettings
from lymphlake.models.survival.effects import log_effect
from lymphlake.models.transcriptome.scales import within_sample_ranks
from lymphlake.models.transcriptome.selection import effect_sizes, rank_genes
from lymphlake.models.validation.data import Outcome, Sample
from lymphlake.models.validation.engine import HeldOut
from lymphlake.models.validation.metrics import Judge, Metric
from lymphlake.models.validation.splits import repeated_folds
from tests.support import clinical_table, sample, survival, write

NAMES = ("survival_groups", "cox_expression")


def arm(name):
    table = pd.read_csv(DATA / f"tabular/lenz2008/{name}_log2.csv.gz", index_col=0).T
    known = pd.read_csv(DATA / "tabular/lenz2008/outcomes.csv", index_col=0).loc[table.index]
    return sample(
        Outcome(known.dead.to_numpy(bool), known.os_years.to_numpy()),
        name,
        log_expression=table,
        expression=within_sample_ranks(table),
    )


def make(name, seed=0):
    return catalogue([], ModelSettings(validation={"seed": seed}))[name].make


def across_arms():
    chop, rchop = arm("chop"), arm("rchop")
    for label, train, test in (("CHOP to R-CHOP", chop, rchop), ("R-CHOP to CHOP", rchop, chop)):
        for name in NAMES:
            runs = [make(name, seed)().fit(train.inputs, train.outcome).predict(test.inputs) for seed in range(10)]
            c_index = np.mean([Judge.of(test.outcome, []).concordance(run.score) for run in runs])
            ratio = np.exp(-log_effect([run.high * 1.0 for run in runs], test.outcome, False).value)
            print(
                f"{label}, {name}, ten seeds: C {c_index:.3f}; long-to-short hazard ratio {ratio:.2f}; "
                f"{np.mean([run.high for run in runs]):.0%} short"
            )
    for name in NAMES:
        shuffles = [
            Sample(chop.inputs, chop.outcome.take(np.random.default_rng(seed).permutation(len(chop))))
            for seed in range(4)
        ]
        held = [HeldOut.run(make(name), data, repeated_folds(data.outcome, 5, 2, 0), [2, 5]) for data in shuffles]
        print(
            f"{name}, outcomes shuffled, mean of four: C "
            f"{np.mean([h.estimates()[Metric('c_index')].value for h in held]):.3f}"
        )


def selection():
    rng = np.random.default_rng(0)
    x, y, folds = rng.normal(size=(379, 1408)), rng.random(379) < 0.5, np.arange(379) % 12

    def loop():
        wrong = [
            cross_val_predict(GaussianNB(priors=[0.5, 0.5]), gene[:, None], y, cv=PredefinedSplit(folds)) != y
            for gene in x.T
        ]
        return np.lexsort((-np.abs(effect_sizes(x, y)), np.round([row[y].mean() + row[~y].mean() for row in wrong], 9)))

    (ours, mine), (theirs, other) = timed(lambda: rank_genes(x, y, folds), 3), timed(loop)
    print(
        f"Ranking 1,408 genes: {1000 * ours:.0f} ms, {theirs / ours:.0f} times a scikit-learn loop; "
        f"same ranks: {(mine == other).all()}"
    )


def whole(patients, genes):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=patients)
    clinical = clinical_table(survival(risk, rng), rng)
    log2 = (
        rng.uniform(0, 8, (genes, 1))
        + rng.normal(size=(genes, patients))
        + (np.arange(genes) < 100)[:, None] * risk / 2
    )
    matrix = pd.DataFrame(
        (2**log2).round(2), pd.Index([f"GENE{n}" for n in range(genes)], name="gene"), clinical.patient_id
    )
    with TemporaryDirectory() as name:
        folder = write(
            Path(name) / "synthetic", {"clinical.csv": clinical, "expression_fpkm.csv": matrix.reset_index()}
        )
        seconds, memory, _ = watched(lambda: command(COMMAND, "run", folder, "--lake", Path(name) / "lake"))
    print(
        f"`lymphlake run`, {patients:,} synthetic patients by {genes:,} genes, every model: {seconds:.0f} s; "
        f"largest process {memory:.2f} GB"
    )


PARTS = {
    "arms": across_arms,
    "selection": selection,
    "panel": lambda: whole(626, 1408),
    "genome": lambda: whole(1000, 20_000),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
