"""Does it add to the IPI? In plain words, which follow from the numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

SMALL_GAIN = 0.02
ENDPOINTS = {
    "os": "overall survival",
    "pfs": "progression-free survival",
    "rr": "relapsed or refractory disease",
    "no_cr": "failure to reach complete response",
}
METRICS = {"c_index": "C-index", "auroc": "AUROC"}
MODELS = {
    "ipi": "the IPI",
    "survival_groups": "the expression survival groups",
    "cox_stacked": "the stack of clinical, image and expression models",
    "cox_mutations_expression": "gene expression with mutations",
    "cox_mutations_survival_groups": "the expression survival groups with mutations",
    "rr_clinical": "the clinical random forest",
    "rr_logistic": "logistic regression on clinical data",
    "rr_nuclei": "logistic regression on nuclear shape",
    "rr_image": "the image model",
    "rr_fusion": "the fusion of image and clinic",
    "rr_late_fusion": "the late fusion of image and clinic",
}
SETS = {
    "clinical": "clinical data",
    "geometry": "nuclear geometry",
    "geometry_measured": "nuclear geometry as measured here",
    "shape": "nuclear shape",
    "chromatin": "chromatin texture",
    "neighbourhood": "cell neighbourhoods",
    "ihc": "measured IHC",
    "expression": "gene expression",
    "survival_groups": MODELS["survival_groups"],
}
QUERY = """
select
    m.model, m.endpoint, m.protocol, m.eval_cohort, m.metric, m.value, m.ci_low, m.ci_high, m.n_patients, m.n_events,
    c.difference, c.ci_low as difference_low, c.ci_high as difference_high, c.p_adjusted, c.is_primary, c.is_better,
    c.n_patients as n_compared, c.n_events as events_compared
from model_metrics as m
left join (from model_comparisons where versus = 'ipi') as c using (analysis, model, endpoint, protocol, eval_cohort)
where m.analysis = $analysis and m.metric in ('c_index', 'auroc') and m.versus is null
    and m.protocol in ('cross_validated', 'external')
order by list_position(['os', 'pfs', 'rr', 'no_cr'], m.endpoint), m.model != 'ipi',
    not starts_with(m.model, 'cox_ipi_'), starts_with(m.model, 'cox_clinical_'), m.model, m.protocol,
m.eval_cohort"""


def model_name(model: str) -> str:
    if model in MODELS:
        return MODELS[model]
    for prefix, form in (
        ("cox_ipi_", "{} with the IPI"),
        ("cox_clinical_", "{} with clinical data"),
        ("cox_", "{} alone"),
    ):
        if model.startswith(prefix):
            return form.format(SETS.get(own := model.removeprefix(prefix), own.replace("_", " ")))
    return model


def interval(value: float, low: float, high: float, sign: str = "") -> str:
    return f"{value:{sign}.3f}" + ("" if pd.isna(low) else f" ({low:{sign}.3f} to {high:{sign}.3f})")


def _difference(row: Any) -> str:
    return interval(row.difference, row.difference_low, row.difference_high, "+")


def verdict(row: Any) -> str:
    """Only a gain that survives correction for the number of comparisons is claimed."""
    if pd.isna(row.difference):
        return "not compared"
    if row.is_better:
        return "yes"
    if row.difference_high < 0 and row.p_adjusted < 0.05:
        return "no: it is worse"
    if row.difference_high < SMALL_GAIN:
        return f"no: any gain is under {SMALL_GAIN}"
    return "cannot tell*" if row.difference_low > 0 else "cannot tell"


def _elsewhere(row: Any) -> str:
    """In another cohort."""
    if pd.isna(row.difference):
        own = interval(row.value, row.ci_low, row.ci_high)
        return (
            f"In {row.eval_cohort} ({row.n_patients} patients, {row.n_events} events) the {METRICS[row.metric]} "
            f"was {own}."
        )
    words = {"yes": "A gain was seen", "no: it is worse": "It was worse than the IPI"}.get(
        verdict(row), "No clear gain was seen"
    )
    return (
        f"{words} in {row.eval_cohort}: {_difference(row)}, on {row.n_compared:.0f} patients with "
        f"{row.events_compared:.0f} events."
    )


@dataclass(frozen=True)
class Answer:
    model: str
    endpoint: str
    home: Any
    """Its cross-validated row; None for an imported model."""
    away: list[Any]

    @property
    def name(self) -> str:
        return (name := model_name(self.model))[0].upper() + name[1:]

    @property
    def verdict(self) -> str:
        return "" if self.model == "ipi" else verdict(self.home) if self.home else "trained in another lake"

    @property
    def is_primary(self) -> bool:
        return any(row and pd.notna(row.is_primary) and row.is_primary for row in (self.home, *self.away))

    @property
    def cells(self) -> tuple[str, str, str]:
        """Its own figure, its difference from the IPI, and the patients and events behind the last of those."""
        if not (row := self.home):
            return "", "", ""
        own = interval(row.value, row.ci_low, row.ci_high)
        if pd.isna(row.difference):
            return own, "", f"{row.n_patients} ({row.n_events})"
        return own, _difference(row), f"{row.n_compared:.0f} ({row.events_compared:.0f})"

    @property
    def elsewhere(self) -> str:
        return " ".join(map(_elsewhere, self.away)) or "Not tested in another cohort."

    @property
    def lines_elsewhere(self) -> list[str]:
        return [
            f"{row.eval_cohort}: {interval(row.value, row.ci_low, row.ci_high)}"
            if pd.isna(row.difference)
            else f"{row.eval_cohort}: {verdict(row)}, {_difference(row)}"
            for row in self.away
        ] or ["not tested"]

    @property
    def sentence(self) -> str:
        subject, outcome, row = model_name(self.model), ENDPOINTS[self.endpoint], self.home
        if not row:
            return f"{self.name} was trained in another lake to predict {outcome}. {self.elsewhere}"
        metric = METRICS[row.metric]
        if pd.isna(row.difference):
            figures = f"{metric} of {interval(row.value, row.ci_low, row.ci_high)}"
            why = "" if self.model == "ipi" else " Too few patients have an IPI to compare it with."
            counts = f"{row.n_patients} patients with {row.n_events} events"
            return f"For {outcome}, {subject} reaches a {figures}, on {counts}; chance is 0.5.{why} {self.elsewhere}"
        is_added = self.model.startswith("cox_ipi_")
        subject = subject.removesuffix(" with the IPI")
        claims = {
            "yes": f"{subject} adds to the IPI" if is_added else f"{subject} does better than the IPI",
            "no": f"{subject} adds little or nothing to the IPI"
            if is_added
            else f"{subject} does no better than the IPI",
            "cannot tell": (
                f"these data cannot tell whether {subject} {'adds to' if is_added else 'does better than'} the IPI"
            ),
        }
        return (
            f"For {outcome}, {claims[self.verdict.partition(':')[0].rstrip('*')]}. "
            f"Against the IPI alone, the {metric} changes by "
            f"{row.difference:+.3f} (95% interval {row.difference_low:+.3f} to {row.difference_high:+.3f}), on "
            f"{row.n_compared:.0f} patients with {row.events_compared:.0f} events. {self.elsewhere}"
        )


def answers(rows: pd.DataFrame) -> Iterator[Answer]:
    """From the rows of QUERY."""
    for (endpoint, model), own in rows.groupby(["endpoint", "model"], sort=False):
        home = next(own[own.protocol == "cross_validated"].itertuples(), None)
        yield Answer(model, endpoint, home, list(own[own.protocol == "external"].itertuples()))


def headline(found: list[Answer]) -> Answer | None:
    """The comparison that was fixed beforehand; failing that the first by name beyond the clinic. Never the best."""
    return min(
        found,
        key=lambda answer: (not answer.is_primary, answer.model == "ipi", answer.model == "cox_clinical"),
        default=None,
    )
