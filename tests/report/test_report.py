"""The report's words, and what it keeps back. The demo's report is read in tests/cli/test_commands.py."""

from types import SimpleNamespace

import numpy as np
import pytest

from lymphlake.errors import Refusal
from lymphlake.lake.store import Lake
from lymphlake.report.answers import Answer, headline
from lymphlake.report.page import write_report
from tests.report.browsing import check_numbers, opened
from tests.support import QUICK, clinical_table, fit, load, survival, write

NAME = "<img src=x onerror=alert(1)>'; drop $x$"
IDS = ["<script>alert(1)</script>", "=1+1", "'; drop"]


def row(difference, low, high, p, **more):
    own = {"metric": "c_index", "value": 0.7, "ci_low": 0.6, "ci_high": 0.8, "n_patients": 200, "n_events": 70}
    own |= {"difference": difference, "difference_low": low, "difference_high": high, "p_adjusted": p}
    return SimpleNamespace(**own, is_better=difference > 0 and p < 0.05, n_compared=170, events_compared=58, **more)


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ((0.08, 0.02, 0.14, 0.01), "nuclear geometry adds to the IPI"),
        ((0.08, 0.01, 0.15, 0.3), "cannot tell whether nuclear geometry adds"),
        ((0.004, -0.04, 0.05, 0.9), "cannot tell whether nuclear geometry adds"),
        ((0.001, -0.01, 0.012, 0.9), "adds little or nothing"),
        ((-0.1, -0.15, -0.05, 0.001), "adds little or nothing"),
    ],
)
def test_the_wording_follows_the_numbers(figures, words):
    sentence = Answer("cox_ipi_geometry", "os", row(*figures), []).sentence
    assert all(part in sentence for part in (words, f"{figures[0]:+.3f}", "170 patients with 58 events", "Not tested"))


def test_another_cohort_confirms_a_gain_or_does_not():
    away = [row(0.06, 0.02, 0.1, 0.01, eval_cohort="b"), row(0.01, -0.1, 0.1, 0.8, eval_cohort="c")]
    sentence = Answer("cox_ipi_geometry", "os", row(0.08, 0.02, 0.14, 0.01), away).sentence
    assert "A gain was seen in b" in sentence
    assert "No clear gain was seen in c" in sentence


def test_without_an_ipi_the_headline_is_about_what_was_measured_whatever_it_scores():
    clinic = Answer("cox_clinical", "os", row(0.2, 0.1, 0.3, 0.001, is_primary=False), [])
    genes = Answer("cox_expression", "os", row(0.0, -0.1, 0.1, 0.9, is_primary=False), [])
    assert headline([clinic, genes]) is genes


@pytest.fixture(scope="module")
def shuffled(tmp_path_factory):
    """Outcomes that belong to nobody's features, under names that are markup, formulas and SQL."""
    folder, rng = tmp_path_factory.mktemp("shuffled"), np.random.default_rng(0)
    size = rng.normal(size=90)
    clinical = clinical_table(survival(rng.permutation(size), rng), rng, "secret-")
    features = clinical[["patient_id"]].assign(**{"=size": size, "<b>$noise": rng.normal(size=90)})
    features.loc[86:, "patient_id"] = ["secret-stranger", *IDS]
    write(folder / "lake", {"lake.yaml": {"models": QUICK}})
    load(lake := Lake(folder / "lake"), write(folder / NAME, {"clinical.csv": clinical, "features_x.csv": features}))
    fit(lake, "survival")
    return lake


def test_on_shuffled_outcomes_it_claims_nothing_and_text_stays_text(shuffled, tmp_path, page):
    [answer] = write_report(shuffled, tmp_path, with_patients=True)
    assert "cannot tell" in answer or "little or nothing" in answer
    text = opened(page, tmp_path).inner_text("body")
    assert check_numbers(page, tmp_path, shuffled) > 10
    assert page.locator(".yes, script").count() == 0
    expected = (NAME, *IDS, "Research use only", "5-fold cross-validation", "repeated 2 times")
    assert [part for part in expected if part not in text] == []
    assert "synthetic" not in text


def test_the_default_report_names_nobody_even_over_one_that_did(shuffled, tmp_path):
    def everything():
        return "".join(file.read_text() for file in tmp_path.rglob("*") if file.is_file())

    write_report(shuffled, tmp_path, with_patients=True)
    assert "secret-" in everything()
    write_report(shuffled, tmp_path)
    assert not any(part in everything() for part in ("secret-", "=1+1", "script&gt;"))


def test_it_overwrites_only_a_report_and_names_the_analyses(shuffled, lake, tmp_path):
    with pytest.raises(Refusal, match="no such analysis"):
        write_report(shuffled, tmp_path, "other")
    assert write_report(lake, tmp_path / "empty") == []
    with pytest.raises(Refusal, match="not overwritten"):
        write_report(lake, write(tmp_path / "site", {"index.html": "mine"}))
