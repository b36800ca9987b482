import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from lymphlake.lake.store import Lake

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("LYMPHLAKE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public test data is not here: set LYMPHLAKE_TEST_DATA")
    return folder.resolve()


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture(scope="session")
def resnet_folder(tmp_path_factory):
    """Random ResNet18 weights, which a test asks for by name so that it needs no download."""
    import torch
    from safetensors.torch import save_file

    from lymphlake.models.resnet import Trunk

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("resnet")
    save_file(Trunk().state_dict(), folder / "model.safetensors")
    return folder


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
        opened = browser.new_page(viewport={"width": 1600, "height": 1000})
        opened.set_default_timeout(90_000)
        yield opened
        browser.close()
