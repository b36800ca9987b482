"""Runs that nobody asks for: when the inbox changes, and every night."""

import json
import time

import dagster as dg

from lymphlake.assets.context import COHORTS, LakeResource
from lymphlake.dagster_project.instance import fail_dead_runs
from lymphlake.dagster_project.jobs import update_lake
from lymphlake.pipeline import inbox
from lymphlake.pipeline.inbox import SETTLE_S

MAX_WAIT_S = 600
"""While files keep arriving, those that have settled are taken in this often."""
MAX_RESTARTS = 2


def _is_due(state: dict, signature: str, now: float) -> bool:
    """Updates what is known of a cohort: when its files last changed, and since when a change has waited."""
    if state.get("signature") != signature:
        state.update(signature=signature, since=now, restarts=0)
        state.setdefault("waiting", now)
    if "waiting" not in state:
        return False
    if now - state["since"] >= SETTLE_S:
        del state["waiting"]
        return True
    if now - state["waiting"] >= MAX_WAIT_S:
        state["waiting"] = now
        return True
    return False


@dg.sensor(job=update_lake, minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
def inbox_sensor(context: dg.SensorEvaluationContext, lake: LakeResource) -> dg.SensorResult:
    """Runs a cohort once for each state of its files, so one that keeps failing is not tried in a loop."""
    opened, cursor, now, requests = lake.open(), json.loads(context.cursor or "{}"), time.time(), []
    watched = {cohort: cursor.get("cohorts", {}).get(cohort, {}) for cohort in inbox.cohorts(opened)}
    dead = fail_dead_runs(context.instance, opened, silent := cursor.get("silent", {}))
    cut_off = {run.tags.get("dagster/partition") for run in dead}
    for cohort, state in watched.items():
        is_due = _is_due(state, inbox.cohort_signature(opened, cohort), now) and bool(inbox.changes(opened, cohort))
        if cohort in cut_off and state["restarts"] < MAX_RESTARTS:
            state["restarts"], is_due = state["restarts"] + 1, True
        queued = dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED], tags={"dagster/partition": cohort})
        if is_due and not context.instance.get_runs_count(queued):
            requests.append(dg.RunRequest(f"{cohort} {now}", partition_key=cohort))
    new = [cohort for cohort in watched if not context.instance.has_dynamic_partition(str(COHORTS.name), cohort)]
    return dg.SensorResult(
        requests,
        cursor=json.dumps({"cohorts": watched, "silent": silent}),
        dynamic_partitions_requests=[COHORTS.build_add_request(new)] if new else [],
    )


@dg.schedule(job=update_lake, cron_schedule="0 2 * * *", default_status=dg.DefaultScheduleStatus.RUNNING)
def nightly(context: dg.ScheduleEvaluationContext, lake: LakeResource) -> list[dg.RunRequest]:
    """Runs every cohort, which costs seconds where nothing is stale, and retries whatever failed by accident."""
    cohorts = inbox.cohorts(lake.open())
    context.instance.add_dynamic_partitions(str(COHORTS.name), cohorts)
    return [dg.RunRequest(cohort, partition_key=cohort) for cohort in cohorts]
