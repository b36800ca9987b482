"""What the commands say about a lake."""

import math
from collections.abc import Sequence

import pandas as pd

from lymphlake.ingest.issues import Issue
from lymphlake.lake.store import Lake

MAX_LINES = {"error": 40, "warning": 8, "info": 8}
MAIN_MODELS = [
    *(
        "ipi",
        "cox_clinical",
        "cox_geometry",
        "cox_clinical_geometry",
        "cox_ipi_geometry",
        "survival_groups",
        "cox_expression",
    ),
    *("rr_clinical", "rr_image", "rr_fusion"),
]
HEADLINE = """
    with scores as (
        from model_metrics where metric in ('c_index', 'auroc') and versus is null and endpoint != 'pfs'
            and analysis in $1 and model in $2
    ),
    elsewhere as (
        select
            analysis, model, endpoint,
            string_agg(format('{} {:.2f}', eval_cohort, value), ', ' order by eval_cohort) as external
        from scores where protocol = 'external' group by all
    )
    select
        analysis, model, endpoint,
        format('{}/{}', s.n_events, s.n_patients) as "events",
        format('{} {:.3f} ({:.2f} to {:.2f})', if(s.metric = 'auroc', 'AUROC', 'C'), value, s.ci_low, s.ci_high)
            as "cross-validated",
        format('{:+.3f} ({:+.2f} to {:+.2f}){}', difference, c.ci_low, c.ci_high, if(is_better, ' *', ''))
            as "less the IPI's",
        external
    from scores as s
    left join (from model_comparisons where versus = 'ipi') as c using (analysis, model, endpoint, protocol)
    left join elsewhere using (analysis, model, endpoint)
    where protocol = 'cross_validated'
    order by analysis, endpoint, list_position($2, model)"""


def print_table(rows: pd.DataFrame) -> None:
    cells = pd.concat([rows.columns.to_frame().T, rows.astype(object).where(rows.notna(), "")]).astype(str)
    widths = [cells[name].str.len().max() for name in cells]
    for row in cells.itertuples(index=False):
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_cohort(lake: Lake, cohort: str, severities: Sequence[str] = ("error", "warning")) -> bool:
    """Its figures and its problems. Returns whether anything was refused."""
    for row in lake.query("from cohort_summary where cohort = ?", cohort).astype({"n_deaths": float}).itertuples():
        facts = [
            f"{row.n_patients:,} patients",
            "no vital status" if math.isnan(row.n_deaths) else f"{row.n_deaths:,.0f} deaths",
        ]
        facts += (
            []
            if math.isnan(row.median_follow_up_years)
            else [f"median follow-up {row.median_follow_up_years:.1f} years"]
        )
        facts += [] if math.isnan(row.survival_2y) else [f"2-year survival {row.survival_2y:.0%}"]
        print(f"{cohort}{' (synthetic)' * bool(row.synthetic)}: {', '.join(facts)}")
    if len(
        slides := lake.query(
            "select status, count(*) as n from slides where cohort = ? group by all order by n desc", cohort
        )
    ):
        [nuclei] = lake.query(
            "select coalesce(sum(n_nuclei), 0)::bigint as n from cell_counts where cohort = ?", cohort
        ).n
        print(
            "  slides: "
            f"{', '.join(f'{n:,} {status}' for status, n in slides.to_numpy())}{f'; {nuclei:,} nuclei' * bool(nuclei)}"
        )
    issues = lake.query(
        'select severity, file, row, "column", message from data_issues where cohort = ? '
        "order by row nulls first, file nulls first, message",
        cohort,
    )
    for severity in severities:
        own = issues[issues.severity == severity].astype(object)
        for issue in own.where(own.notna(), None).head(MAX_LINES[severity]).itertuples(index=False):
            print(f"  {severity}: {Issue(*issue)}")
        if len(own) > MAX_LINES[severity]:
            print(f"  ... and {len(own) - MAX_LINES[severity]:,} more of this severity, in the view data_issues")
    return bool((issues.severity == "error").any())


def print_results(lake: Lake, analyses: Sequence[str]) -> bool:
    """The main models' held-out results. Returns whether any fit failed."""
    if len(rows := lake.query(HEADLINE, [*analyses, ""], MAIN_MODELS)):
        print(
            "\nThe main models, with 95% intervals; * is better than the IPI after correction. "
            "All are in model_metrics."
        )
        print_table(rows)
    fits = lake.query(
        "from model_fits where status != 'fitted' and protocol = 'cross_validated' or status = 'failed' order by all"
    )
    failed = fits[(fits.status == "failed") & fits.analysis.isin(analyses)]
    for row in failed.itertuples():
        print(f"error: {row.analysis}, {row.model}, {row.endpoint}: {row.reason}")
    if skipped := int(((fits.status == "skipped") & fits.analysis.isin(analyses)).sum()):
        print(f"{skipped} models were skipped for lack of data; the view model_fits says why.")
    return not failed.empty


def print_external(lake: Lake, analyses: Sequence[str]) -> None:
    """How imported models did here."""
    query = """
        select f.model, f.endpoint, f.eval_cohort as cohort, coalesce(
            format('{:.3f} ({:.2f} to {:.2f}), {} events in {}', value, ci_low, ci_high, m.n_events, m.n_patients),
            reason
        ) as "C-index or AUROC"
        from model_fits as f
        semi join (from frozen_models where imported) using (analysis)
        left join (from model_metrics where metric in ('c_index', 'auroc') and versus is null) as m using (fit_id)
        where f.analysis in ? and f.protocol = 'external' order by all"""
    if len(rows := lake.query(query, list(analyses))):
        print_table(rows)
    else:
        print("No cohort here has their inputs yet. One that arrives is validated by the run that loads it.")
