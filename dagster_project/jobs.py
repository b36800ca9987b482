"""The one job. The UI, the sensor, the schedule and the command line all launch it."""

import dagster as dg

JOB_NAME = "update_lake"
MODEL_GROUPS = ("models", "results")

# In one process: the heavy work goes to Dask, and a process for each step would cost more than most steps do.
update_lake = dg.define_asset_job(
    JOB_NAME, description="Brings a cohort up to date, and then every model.", executor_def=dg.in_process_executor
)
