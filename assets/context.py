"""What every asset is given: the lake, and a cohort for its partition."""

import dagster as dg

from lymphlake.lake.store import Lake

COHORTS = dg.DynamicPartitionsDefinition(name="cohort")


class LakeResource(dg.ConfigurableResource):
    home: str = ""
    """The lake's folder; by default `$LYMPHLAKE_HOME`, else `./lake`."""

    def open(self) -> Lake:
        return Lake(self.home)
