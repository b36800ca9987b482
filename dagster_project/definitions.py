"""The code location."""

import dagster as dg

from lymphlake.assets import imaging, ingest, models, pictures, views
from lymphlake.assets.context import LakeResource
from lymphlake.assets.stored import FILES
from lymphlake.dagster_project.automation import inbox_sensor, nightly
from lymphlake.dagster_project.jobs import update_lake


def definitions(home: str = "") -> dg.Definitions:
    return dg.Definitions(
        assets=[FILES, *ingest.ASSETS, *imaging.ASSETS, *views.ASSETS, *models.ASSETS, *pictures.ASSETS],
        jobs=[update_lake],
        sensors=[inbox_sensor],
        schedules=[nightly],
        resources={"lake": LakeResource(home=home)},
        executor=dg.in_process_executor,
    )


defs = definitions()
