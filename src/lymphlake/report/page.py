"""The report: one static page that opens offline, and the files that it links to."""

import json
import math
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake
from lymphlake.report import answers, cohort_sections, result_sections
from lymphlake.report.exhibits import Exhibits
from lymphlake.report.files import GENERATOR, INDEX, replacing_report, stamp

LIBRARIES = (
    "lymphlake",
    "duckdb",
    "dagster",
    "numpy",
    "scikit-learn",
    "lifelines",
    "torch",
    "onnxruntime",
    "openslide-python",
)
ANALYSES = """
    select
        analysis,
        list(distinct eval_cohort order by eval_cohort) filter (protocol = 'cross_validated') as train,
        list(distinct eval_cohort order by eval_cohort) as cohorts
    from (
        select analysis, protocol, eval_cohort from analysis_patients
        union select cohort, 'cross_validated', cohort from cohorts where cohort not in (select analysis
        from analysis_patients)
    )
    group by all order by analysis"""
FITTED = (
    "select distinct settings, package_version from model_fits "
    "where analysis = $analysis and settings is not null order by all"
)
WEIGHTS = (
    "select distinct name from provenance where analysis = $analysis and kind = 'weights' and is_current order by all"
)


def _cell(value: object) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if value.is_integer() else f"{value:.1e}" if abs(value) < 0.001 else f"{value:,.3f}"
    return str(value)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("lymphlake.report"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = _cell
    environment.globals |= {"endpoints": answers.ENDPOINTS, "model_name": answers.model_name}
    return environment


def _analysis(exhibits: Exhibits, name: str, train: list[str], cohorts: pd.DataFrame) -> dict:
    sql, rows = exhibits.rows(answers.QUERY, analysis=name)
    found, fits = list(answers.answers(rows)), exhibits.rows(FITTED, analysis=name)[1]
    first = cohorts.settings.reindex(train).dropna()
    frozen = exhibits.rows("from frozen_models where analysis = $analysis and synthetic", analysis=name)[1]
    return {
        "name": name,
        "train": train,
        "synthetic": len(frozen) > 0 or bool(cohorts.synthetic.reindex(train).any()),
        "answers": found,
        "headline": answers.headline(found),
        "models": {answer.model for answer in found},
        "sql": sql,
        "exhibits": [
            *result_sections.inclusion(exhibits, name),
            *result_sections.results(exhibits, name, found),
            *result_sections.published(exhibits, name),
        ],
        "settings": {
            section: own for text in [*first[:1], *fits.settings] for section, own in json.loads(text).items()
        },
        "releases": sorted(set(fits.package_version)),
        "weights": exhibits.rows(WEIGHTS, analysis=name)[1].name.tolist(),
    }


def _cohort(lake: Lake, exhibits: Exhibits, name: str, synthetic: bool) -> dict:
    section: dict = {"name": name, "synthetic": synthetic, "pictures": []}
    if exhibits.with_patients:
        from lymphlake.report.tissue_section import pictures

        section["pictures"] = list(pictures(lake, exhibits, name))
    section["exhibits"] = list(cohort_sections.patients(exhibits, name))
    return section | {"slides": list(cohort_sections.slides(exhibits, name))}


def write_report(lake: Lake, out: Path, analysis: str | None = None, with_patients: bool = False) -> list[str]:
    """Writes `out/index.html`, and returns each analysis's answer. Ids and tissue appear only `with_patients`."""
    commit = lake.manifest().commit
    with lake.connect() as connection, replacing_report(lake, out) as folder:
        exhibits = Exhibits(connection, folder, with_patients)
        cohorts, listed = (
            exhibits.rows("from cohorts order by cohort")[1].set_index("cohort"),
            connection.sql(ANALYSES).fetchall(),
        )
        if analysis is not None and analysis not in (names := [name for name, *_ in listed]):
            raise Refusal(f"{analysis}: no such analysis. There are: {', '.join(names) or 'none'}.")
        chosen = [row for row in listed if analysis in (None, row[0])]
        analyses = [_analysis(exhibits, name, train or [], cohorts) for name, train, _ in chosen]
        shown = cohorts[cohorts.index.isin([cohort for *_, used in chosen for cohort in used])]
        page = (
            templates()
            .get_template("report.html")
            .render(
                head=GENERATOR + stamp(commit),
                analyses=analyses,
                cohorts=[_cohort(lake, exhibits, name, synthetic) for name, synthetic in shown.synthetic.items()],
                with_patients=with_patients,
                state=f"the snapshot {lake.snapshot}" if lake.snapshot else f"commit {commit} of the lake",
                today=date.today().isoformat(),
                versions={name: version(name) for name in LIBRARIES},
            )
        )
        (folder / INDEX).write_text(page, encoding="utf-8")
    return [
        f"{own['name']}{' (synthetic)' * own['synthetic']}: {own['headline'].sentence}"
        for own in analyses
        if own["headline"]
    ]


def model_card(lake: Lake, rows: pd.DataFrame, frozen: list) -> str:
    """For the bundle of these rows of `frozen_models`, and their models."""
    analysis = rows.analysis.iloc[0]
    found = answers.answers(lake.query(answers.QUERY.replace("$analysis", "?"), analysis))
    by_model = {(answer.model, answer.endpoint): answer for answer in found}
    models = [
        (row, own, by_model.get((row.model, row.endpoint))) for row, own in zip(rows.itertuples(), frozen, strict=True)
    ]
    return (
        templates()
        .get_template("model_card.md")
        .render(analysis=analysis, models=models, synthetic=rows.synthetic.any())
    )
