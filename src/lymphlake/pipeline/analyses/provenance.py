"""What a fit was made from, as rows of `provenance`."""

import json
from collections.abc import Collection

import pandas as pd

from lymphlake.pipeline.analyses.study import Study

SOURCE_OF_BLOCK = {"expression": "expression", "log_expression": "expression", "mutations": "mutations"}
INPUTS = """
    select cohort, kind, file as name, sha256 from sources where cohort in $cohorts and kind in $kinds
    union all
    select cohort, 'slide', slide_id, sha256 from slides where cohort in $cohorts and $imaged and status = 'ok'
    order by all"""


def provenance(study: Study, blocks: Collection[str]) -> pd.DataFrame:
    hows = {how for name in blocks for found in study.measurement(name).values() for how in found}
    weights = sorted({word for how in hows for word in how.split() if "@" in word})
    kinds = {"cohort", "clinical", *(SOURCE_OF_BLOCK[name] for name in blocks if name in SOURCE_OF_BLOCK)}
    kinds |= {"features"} if hows else set()
    kinds |= {"slides", "annotations", "core_map"} if weights else set()
    parameters = {"cohorts": list(study.cohorts), "kinds": sorted(kinds), "imaged": bool(weights)}
    files = study.connection.execute(INPUTS, parameters).df()
    stated = study.connection.execute("select settings from cohorts where cohort = ?", [study.cohorts[0]]).fetchone()
    settings = json.loads((stated and stated[0]) or "{}") | {"models": json.loads(study.selection.settings)}
    used = [{"kind": "weights", "name": name, "sha256": name.rpartition("@")[2]} for name in weights]
    rows = pd.DataFrame([*files.to_dict("records"), *used])
    return rows.assign(settings=json.dumps(settings), seed=study.settings.validation.seed)
