"""Do the intervals hold? 200 synthetic cohorts of DLBCL-Morph's size, through the engine with its default settings.

Each has an IPI that matters, a block of 38 correlated features with a planted effect, and a block of 38 that is noise.
The truth for a fitted model is its C on 20,000 new patients.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lymphlake.models.catalogue import catalogue
from lymphlake.models.settings import ModelSettings
from lymphlake.models.survival.effects import leading_components, likelihood_ratio
from lymphlake.models.validation.data import Outcome
from lymphlake.models.validation.engine import HeldOut
from lymphlake.models.validation.metrics import Judge, Metric
from lymphlake.models.validation.splits import repeated_folds
from tests.support import sample

COHORTS, PATIENTS, FEATURES, FACTORS = 200, 170, 38, 4
SETTINGS, C = ModelSettings(validation={"horizons_years": []}), Metric("c_index")
MODELS = catalogue(["planted", "noise"], SETTINGS)
LOADINGS = np.random.default_rng(0).normal(size=(FACTORS, FEATURES))


def draw(n, rng):
    factors, ipi = rng.normal(size=(2, n, FACTORS)), rng.binomial(5, 0.4, n)
    death, last_seen = rng.exponential(24 * np.exp(-0.85 * factors[0, :, 0] - 0.5 * (ipi - 2))), rng.uniform(4, 13, n)
    planted, noise = factors @ LOADINGS + 0.5 * rng.normal(size=(2, n, FEATURES))
    return sample(
        Outcome(death <= last_seen, np.minimum(death, last_seen)), ipi={"ipi": ipi * 1.0}, planted=planted, noise=noise
    )


NEW = draw(20_000, np.random.default_rng(COHORTS))


def one_cohort(seed):
    threadpool_limits(1)
    data = draw(PATIENTS, np.random.default_rng(seed))
    tests = repeated_folds(data.outcome, SETTINGS.validation.folds, SETTINGS.validation.repeats, 0)
    held = {name: HeldOut.run(MODELS[name].make, data, tests, []) for name in ("cox_planted", "ipi", "cox_ipi_noise")}
    score = MODELS["cox_planted"].make().fit(data.inputs, data.outcome).predict(NEW.inputs).score
    truth, estimate = Judge.of(NEW.outcome, []).concordance(score)[0], held["cox_planted"].estimates()[C]
    added = held["cox_ipi_noise"].minus(held["ipi"], np.ones(PATIENTS, bool))[C]
    test = likelihood_ratio(
        data.inputs["ipi"].to_numpy(),
        leading_components([data.inputs["noise"]], events := data.outcome.event.sum()),
        data.outcome,
    )
    return {
        "events": events,
        "true C": truth,
        "the interval holds it": estimate.ci_low <= truth <= estimate.ci_high,
        "the interval lies above 0.5": estimate.ci_low > 0.5,
        "noise is claimed to add, by the paired difference": added.ci_low > 0,
        "noise is claimed to add, by the likelihood ratio": test.p_value < 0.05,
    }


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        print(pd.DataFrame(pool.map(one_cohort, range(COHORTS))).mean().round(3).to_string())
