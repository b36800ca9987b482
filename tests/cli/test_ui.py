"""The real daemon and web server, in a real browser."""

import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from playwright.sync_api import expect

from lymphlake.dagster_project.definitions import defs
from lymphlake.dagster_project.instance import open_instance
from tests.cli.test_commands import COMMAND
from tests.support import free_port, rows, wait_for, write

CLINICAL = "patient_id,os_years,dead\na,1,1\nb,2,0\n"


@contextmanager
def serving(command, **options):
    port = free_port()

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    server = subprocess.Popen([*command, "--port", str(port)], start_new_session=True, **options)
    try:
        wait_for(is_up)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)


def test_the_graph_runs_from_files_through_tables_and_views_to_models():
    graph = defs.resolve_asset_graph()
    for model in ("survival_models", "relapse_models", "expression_models"):
        assert {graph.get(key).group_name for key in graph.get(dg.AssetKey(model)).parent_keys} == {"views"}
        upstream = {key.to_user_string() for key in dg.AssetSelection.assets(model).upstream().resolve(graph)}
        assert {"stored/clinical", "stored/nuclei", "outcomes"} < upstream
    assert graph.get(dg.AssetKey(["stored", "cohorts"])).parent_keys == {dg.AssetKey("cohort_files")}


def test_a_copied_folder_arrives_by_itself_and_can_be_materialised_from_the_ui(lake, page):
    with serving([COMMAND, "ui", "--lake", lake.root]) as address, open_instance(lake) as instance:

        def finished():
            return instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS]))

        write(lake.inbox / "arrived", {"clinical.csv": CLINICAL, "clinical_2.csv.part": "half a file"})
        wait_for(lambda: finished() == 1)
        assert rows(lake, "select cohort, n_patients, n_deaths from cohort_summary") == [("arrived", 2, 1)]

        page.goto(f"{address}/assets/patients")
        expect(page.get_by_text("age_years").first).to_be_visible(timeout=90_000)
        page.goto(f"{address}/asset-groups")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name=re.compile("^Launch")).click()
        wait_for(lambda: finished() > 1 and finished() == instance.get_runs_count())
        assert len(instance.fetch_materializations(dg.AssetKey("patients"), limit=5).records) == 2


def test_dagster_dev_loads_the_workspace(lake, page):
    environment = os.environ | {"LYMPHLAKE_HOME": str(lake.root)}
    with serving([COMMAND.with_name("dagster"), "dev"], cwd=Path(__file__).parents[2], env=environment) as address:
        page.goto(f"{address}/automation")
        for name in ("inbox_sensor", "nightly"):
            expect(page.get_by_text(name).first).to_be_visible(timeout=90_000)
