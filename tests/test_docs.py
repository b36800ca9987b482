"""The manual's settings and links are those of the product. Its queries run on the demo, in tests/cli."""

import re
from pathlib import Path

import pytest

from lymphlake.export.dictionary import data_dictionary
from lymphlake.ingest.config import CohortConfig
from lymphlake.pipeline.settings import LakeSettings
from tests.support import in_process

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
    for page, model in (("arrays", CohortConfig), ("operations", LakeSettings)):
        for text in blocks(ROOT / f"docs/{page}.md", "yaml"):
            file.write_text(text)
            assert model.load(file) != model()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (link or page.name)
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]


def test_the_dictionary_is_current(lake):
    assert (ROOT / "docs/dictionary.md").read_text() == data_dictionary(lake), "run `lymphlake export dictionary`"


def test_every_commands_help_has_an_example():
    for group in ([], ["export"]):
        names = re.findall(r"^  (\S+)  ", in_process(*group, "--help").partition("Commands:")[2], re.M)
        assert len(names) > 5
        for name in names:
            assert f"Example: lymphlake {' '.join([*group, name])}" in in_process(*group, name, "--help")
