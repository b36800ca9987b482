"""DLBCL-Morph: its results, its recipe's speed beside lifelines and R's rms, and shuffled controls."""

import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.exceptions import ConvergenceError
from threadpoolctl import threadpool_limits

from benchmarks.common import COMMAND, DATA, command, timed
from lymphlake.lake.store import Lake
from lymphlake.models.survival import paper
from lymphlake.models.survival.penalised import PenalisedCox
from lymphlake.models.validation.data import Outcome
from lymphlake.models.validation.engine import HeldOut
from lymphlake.models.validation.metrics import Metric
from lymphlake.models.validation.splits import repeated_folds
from tests.support import sample

LIFELINES_REFITS = 40
RMS = """
suppressMessages(library(rms)); d <- read.csv(commandArgs(TRUE)[1]); set.seed(1)
fit <- cph(as.formula(paste("Surv(t, e) ~", paste(names(d)[1:44], collapse = "+"))), d,
           x = TRUE, y = TRUE, method = "breslow")
cat("\\n", system.time(v <- validate(fit, B = 1000))[["elapsed"]], abs(v["Dxy", "index.corrected"]) / 2 + 0.5)"""


def through_lifelines(frame):
    for seed in range(LIFELINES_REFITS):
        try:
            fitted = CoxPHFitter().fit(
                frame.sample(frac=1, replace=True, random_state=seed, ignore_index=True), "t", "e"
            )
            _ = fitted.concordance_index_ - fitted.score(frame, "concordance_index")
        except ConvergenceError:
            continue


def main():
    with TemporaryDirectory() as name:
        lake = Lake(Path(name) / "lake")
        print(
            "`lymphlake run`, every model: "
            f"{timed(lambda: command(COMMAND, 'run', DATA / 'tabular/dlbcl_morph', '--lake', lake.root))[0]:.0f} s"
        )
        print(
            "`lymphlake run` with nothing to do: "
            f"{timed(lambda: command(COMMAND, 'run', '--lake', lake.root))[0]:.1f} s"
        )
        query = (
            "select protocol, model, versus, value, ci_low, ci_high from model_metrics "
            "where metric = 'c_index' and endpoint = 'os' and protocol != 'apparent' order by all"
        )
        print(lake.query(query).round(3).to_string(index=False))
        shapes = lake.query("from features").pivot(index="patient_id", columns="feature", values="value")
        known = lake.query("from outcomes").set_index("patient_id").loc[shapes.index]
        outcome, x = Outcome(known.os_event.to_numpy(bool), known.os_years.to_numpy()), paper.design(shapes)
        frame = pd.DataFrame(x).add_prefix("x").assign(t=outcome.time, e=outcome.event * 1)

        ours, _ = timed(lambda: paper.optimism_corrected(x, outcome, 0, 1000, 0), 2)
        with warnings.catch_warnings(action="ignore"):
            theirs = timed(lambda: through_lifelines(frame))[0] * 1000 / LIFELINES_REFITS
        print(
            f"1,000 refits: {ours:.2f} s, {theirs / ours:.0f} times lifelines ({theirs:.0f} s, "
            f"from {LIFELINES_REFITS} refits)"
        )
        if shutil.which("Rscript"):
            frame.to_csv(table := Path(name) / "x.csv", index=False)
            (script := Path(name) / "rms.R").write_text(RMS)
            seconds, c_index = map(float, command("Rscript", script, table).split()[-2:])
            print(f"  {seconds / ours:.1f} times rms::validate ({seconds:.1f} s; its C is {c_index:.3f})")

    scores = []
    for seed in range(5):
        shuffled = sample(
            outcome, x=shapes.loc[:, ~shapes.columns.str.contains("ngle")].sample(frac=1, random_state=seed)
        )
        held = HeldOut.run(lambda: PenalisedCox(["x"], []), shuffled, repeated_folds(outcome, 5, 10, 0), [])
        scores.append(held.estimates()[Metric("c_index")].value)
    print(f"Cross-validated C with geometry shuffled, mean of five: {np.mean(scores):.3f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
