"""Runs that nobody asks for: when the inbox changes, and every night."""

import json
import time

import dagster as dg

from lymphlake.assets.context import COHORTS, LakeResource
from lymphlake.dagster_project.jobs import update_lake
from lymphlake.pipeline import inbox

SETTLE_S = 15
"""A cohort is run once none of its files has changed for this long."""


@dg.sensor(job=update_lake, minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
def inbox_sensor(context: dg.SensorEvaluationContext, lake: LakeResource) -> dg.SensorResult:
    """Runs a cohort once for each state of its files, so one that keeps failing is not tried in a loop."""
    opened, before, watched, requests = lake.open(), json.loads(context.cursor or "{}"), {}, []
    for cohort in inbox.cohorts(opened):
        signature = inbox.cohort_signature(opened, cohort)
        state: dict = (
            before[cohort]
            if before.get(cohort, {}).get("signature") == signature
            else {"signature": signature, "since": time.time()}
        )
        if "handled" not in state and time.time() - state["since"] >= SETTLE_S:
            state["handled"] = True
            if inbox.has_changed(opened, cohort):
                requests.append(dg.RunRequest(f"{cohort} {state['since']}", partition_key=cohort))
        watched[cohort] = state
    new = [cohort for cohort in watched if not context.instance.has_dynamic_partition(str(COHORTS.name), cohort)]
    return dg.SensorResult(
        requests,
        cursor=json.dumps(watched),
        dynamic_partitions_requests=[COHORTS.build_add_request(new)] if new else [],
    )


@dg.schedule(job=update_lake, cron_schedule="0 2 * * *", default_status=dg.DefaultScheduleStatus.RUNNING)
def nightly(context: dg.ScheduleEvaluationContext, lake: LakeResource) -> list[dg.RunRequest]:
    """Runs every cohort, which costs seconds where nothing is stale, and retries whatever failed by accident."""
    cohorts = inbox.cohorts(lake.open())
    context.instance.add_dynamic_partitions(str(COHORTS.name), cohorts)
    return [dg.RunRequest(cohort, partition_key=cohort) for cohort in cohorts]
