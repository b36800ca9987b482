"""The sensor's decisions, tick by tick. tests/cli/test_ui.py has the real daemon."""

import dagster as dg
import pytest

from lymphlake.assets.context import LakeResource
from lymphlake.dagster_project import automation, instance
from lymphlake.dagster_project.definitions import defs
from tests.support import write


@pytest.fixture
def ticks(lake, monkeypatch):
    """Moves the clock on, and gives the cohorts that the sensor then asks for."""
    state = {"now": 1000.0, "cursor": None}
    clock = type("Clock", (), {"time": staticmethod(lambda: state["now"])})
    for module in (automation, instance):
        monkeypatch.setattr(module, "time", clock)
    with dg.DagsterInstance.ephemeral() as own:

        def tick(seconds):
            state["now"] += seconds
            context = dg.build_sensor_context(
                own, state["cursor"], resources={"lake": LakeResource(home=str(lake.root))}
            )
            with context:
                result = automation.inbox_sensor(context)
            state["cursor"] = result.cursor
            return [request.partition_key for request in result.run_requests]

        tick.instance = own
        yield tick


def test_a_cohort_runs_once_it_has_settled_and_is_not_retried_in_a_loop(lake, ticks):
    write(lake.inbox / "c", {"clinical.csv": "broken"})
    assert [ticks(seconds) for seconds in (0, 10, 10, 10, 1000)] == [[], [], ["c"], [], []]


def test_files_that_never_stop_arriving_do_not_hold_up_the_rest(lake, ticks):
    asked = [write(lake.inbox / "c", {f"slides/{n}.svs": "x"}) and ticks(100) for n in range(8)]
    assert asked == [[]] * 6 + [["c"], []]


def test_a_killed_run_frees_the_queue_and_is_started_again_twice(lake, ticks):
    write(lake.inbox / "c", {"clinical.csv": "id,age\na,50\n"})
    assert [ticks(0), ticks(20)] == [[], ["c"]]
    ticks.instance.add_dynamic_partitions("cohort", ["c"])
    asked = []
    for _ in range(3):
        job, status = defs.resolve_job_def("update_lake"), dg.DagsterRunStatus.STARTED
        ticks.instance.add_run(dg.DagsterRun(job.name, status=status, tags={"dagster/partition": "c"}))
        asked.append([ticks(5), ticks(100)])
    assert asked == [[[], ["c"]], [[], ["c"]], [[], []]]
    assert {run.status for run in ticks.instance.get_runs()} == {dg.DagsterRunStatus.FAILURE}
