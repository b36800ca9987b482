"""The manual's settings, queries and links are those of the product."""

import re
from pathlib import Path

import pytest

from lymphlake.ingest.config import CohortConfig
from lymphlake.pipeline.settings import LakeSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "models/nuclei/MODEL_CARD.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def test_the_settings_shown_load_and_are_the_defaults(tmp_path):
    (file := tmp_path / "settings.yaml").write_text(blocks(ROOT / "docs/cohorts.md", "yaml")[0])
    assert CohortConfig.load(file).clinical.values["os_event"] == {"0": "true", "1": "false"}
    file.write_text(blocks(ROOT / "docs/lake.md", "yaml")[0])
    unlike = {"analyses": True, "nuclei": {"weights"}}
    assert LakeSettings.load(file).model_dump(exclude=unlike) == LakeSettings().model_dump(exclude=unlike)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_queries_run_and_links_lead_somewhere(page, lake):
    for query in blocks(page, "sql"):
        assert lake.connect().sql(query).columns
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
