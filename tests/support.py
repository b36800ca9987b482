"""Making small cohorts, and running the pipeline's stages on them without Dagster."""

import socket
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import yaml
from typer.testing import CliRunner

from lymphlake.cli.main import app
from lymphlake.errors import Refusal
from lymphlake.imaging.phantom import Style, render
from lymphlake.ingest.folder import CohortFolder
from lymphlake.ingest.issues import Issues
from lymphlake.models.validation.data import Outcome, Sample
from lymphlake.pipeline import tables
from lymphlake.pipeline.analyses.planning import plan_external, plan_family
from lymphlake.pipeline.loading import load as load

EXAMPLES = Path(__file__).parents[1] / "examples"
QUICK = {
    "validation": {"repeats": 2, "costly_repeats": 1, "bootstraps": 100},
    "relapse": {"trials": 12, "max_epochs": 5},
}
GLASS = 243


def write(folder, files):
    """`files` maps names to text, bytes, a frame, or for YAML a dict."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pd.DataFrame):
            content.to_csv(path, index=False)
        elif isinstance(content, dict):
            path.write_text(yaml.safe_dump(content))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def example(name, source, parent):
    """A download, unedited, with its cohort.yaml from examples/."""
    folder = write(parent / name, {"cohort.yaml": (EXAMPLES / name / "cohort.yaml").read_text()})
    for file in source.iterdir():
        (folder / file.name).symlink_to(file)
    return folder


def read(folder, kind):
    """One reader's tables, and its issues."""
    cohort, issues = CohortFolder(folder), Issues()
    [files] = tables.file_groups(cohort, kind).values()
    return tables.KINDS[kind].read(cohort, files, issues), issues


def messages(issues, severity=None):
    return "\n".join(str(issue) for issue in issues.found if severity in (None, issue.severity))


def fit(lake, *families):
    """Fits and validates. Returns how much was redone."""
    redone = sum(plan_family(lake, family).run().redone for family in families) + plan_external(lake).run().redone
    assert rows(lake, "select model, reason from model_fits where status = 'failed'") == []
    return redone


def in_process(*arguments, status=0):
    """A command, without the seconds that a new process and its workers take to start. Returns what it printed."""
    result = CliRunner().invoke(app, [*map(str, arguments)])
    if not isinstance(result.exception, Refusal | SystemExit | None):
        raise result.exception
    assert result.exit_code == status, (result.output, result.exception)
    return result.output + str(result.exception if isinstance(result.exception, Refusal) else "")


def rows(lake, query, *parameters):
    with lake.connect() as connection:
        return connection.execute(query, parameters).fetchall()


def value(lake, query, *parameters):
    [[only]] = rows(lake, query, *parameters)
    return only


def wait_for(condition, seconds=150, pause=0.3):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def tissue(height=400, width=400, seed=0, **style):
    return render((height, width), Style(**style), np.random.default_rng(seed))


def on_glass(rgb, height, width, top, left, glass=GLASS):
    canvas = np.full((height, width, 3), glass, np.uint8)
    canvas[top : top + rgb.shape[0], left : left + rgb.shape[1]] = rgb
    return canvas


def discs(height, width, centres, radius=14):
    """Pink tissue with round nuclei at exactly these x and y."""
    rgb = tissue(height, width, crowding=0, gaps=0, fibres=0).rgb
    for x, y in centres:
        cv2.circle(rgb, (x, y), radius, (85, 55, 130), cv2.FILLED, cv2.LINE_AA)
    return cv2.GaussianBlur(rgb, (0, 0), 0.8)


def survival(risk, rng):
    death, last_seen = rng.exponential(5 * np.exp(-risk)), rng.uniform(2, 12, len(risk))
    return Outcome(death <= last_seen, np.minimum(death, last_seen))


def sample(outcome, cohort="a", **blocks):
    index = pd.MultiIndex.from_product(
        [[cohort], [f"p{n}" for n in range(len(outcome))]], names=["cohort", "patient_id"]
    )
    return Sample(
        {name: pd.DataFrame(block).rename(columns=str).set_axis(index) for name, block in blocks.items()}, outcome
    )


def clinical_table(outcome, rng, prefix="p"):
    n = len(outcome)
    columns = {
        "patient_id": [f"{prefix}{i}" for i in range(n)],
        "age": rng.uniform(30, 85, n).round(1),
        "ipi": rng.integers(6, size=n),
    }
    return pd.DataFrame(
        columns | {"sex": rng.choice(["F", "M"], n), "os_years": outcome.time, "dead": outcome.event * 1}
    )
