"""Collecting one fit's rows for the result tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from lymphlake.lake.parquet import store_table
from lymphlake.lake.tables import TABLES
from lymphlake.models.validation.data import Outcome, Prediction
from lymphlake.models.validation.intervals import Estimate, Estimates
from lymphlake.models.validation.metrics import REPORTED_THRESHOLD, SHARES, Metric
from lymphlake.pipeline.work import Files

PACKAGE_VERSION = version("lymphlake")
PAIRED = ("c_index", "c_index_uno", "auc", "auroc", "brier", "net_benefit", "likelihood_ratio")
TESTED = ("hazard_ratio", "hazard_ratio_long_to_short")


@dataclass(frozen=True)
class Results:
    """Rows are labelled with these fields. `under` gives other labels, and collects into the same tables."""

    analysis: str
    model: str
    endpoint: str
    fit_id: str
    protocol: str
    eval_cohort: str
    tables: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def under(self, **labels: str) -> Results:
        return replace(self, **labels)  # type: ignore[arg-type]

    def add(self, table: str, rows: pd.DataFrame | list[dict]) -> None:
        rows = pd.DataFrame(rows)
        known = vars(self) | {"package_version": PACKAGE_VERSION}
        labels = {name: known[name] for name in TABLES[table].arrow.names if name in known and name not in rows}
        if len(rows):
            self.tables[table].append(rows.assign(**labels))

    def note(self, guard: str, messages: Iterable[str]) -> None:
        self.add("model_notes", [{"guard": guard, "message": message} for message in messages])

    def status(self, status: str, **columns: object) -> None:
        self.add("model_fits", [{"status": status, "is_primary": False, **columns}])

    def metrics(self, estimates: Estimates, outcome: Outcome, versus: str | None = None) -> None:
        rows = []
        for (name, horizon, threshold), (value, low, high, p_value) in estimates.items():
            if threshold not in (None, REPORTED_THRESHOLD) or (versus and name not in PAIRED):
                continue
            if name in SHARES and not versus:
                low, high = np.clip([low, high], 0, 1)
            row = {
                "metric": name,
                "horizon_years": horizon,
                "versus": versus,
                "value": value,
                "ci_low": low,
                "ci_high": high,
            }
            rows.append(row | {"p_value": p_value if versus or name in TESTED else None} | counts(outcome))
        self.add("model_metrics", rows)

    def metric(self, name: str, estimate: Estimate | None, outcome: Outcome, versus: str | None = None) -> None:
        self.metrics({} if estimate is None else {Metric(name): estimate}, outcome, versus)

    def by_patient(self, table: str, rows: pd.DataFrame) -> None:
        """`rows` is indexed by cohort and patient. A patient's row is under their own cohort, even in a pooled
        analysis.
        """
        self.add(table, rows.rename_axis(["eval_cohort", "patient_id"]).reset_index())

    def predictions(self, patients: pd.Index, prediction: Prediction) -> None:
        rows = pd.DataFrame(
            {"score": prediction.score, "label": prediction.label, "probability": prediction.probability}, patients
        )
        self.by_patient("predictions", rows.dropna(subset="score"))

    def store(self, root: Path) -> Files:
        files: Files = {}
        for name, parts in self.tables.items():
            files |= store_table(root, name, pa.concat_tables(TABLES[name].conform(part, {}) for part in parts))
        return files


def counts(outcome: Outcome) -> dict[str, int]:
    return {"n_patients": len(outcome), "n_events": int(outcome.event.sum())}
