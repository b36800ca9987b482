"""Files to Parquet."""

from functools import partial

from lymphlake.assets.stored import FILES, cohort_asset, stored_key
from lymphlake.pipeline.slides import ingest_annotations, ingest_slides
from lymphlake.pipeline.tables import ingest, register

KIND_OF_TABLE = {
    "clinical": "clinical",
    "expression": "expression",
    "variants": "mutations",
    "supplied_features": "features",
    "tma_cores": "core_map",
}

ASSETS = [
    cohort_asset("cohorts", "ingest", [FILES.key], register),
    *(
        cohort_asset(table, "ingest", [stored_key("cohorts")], partial(ingest, kind=kind), waits=True)
        for table, kind in KIND_OF_TABLE.items()
    ),
    cohort_asset("slides", "ingest", [stored_key("tma_cores")], ingest_slides, waits=True),
    cohort_asset("regions", "ingest", [stored_key("slides")], ingest_annotations, waits=True),
]
