"""What the benchmarks share. Each prints its figures, beside a peer's from the same run where there is one."""

import os
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

DATA = Path(os.environ.get("LYMPHLAKE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
COMMAND = Path(sys.executable).with_name("lymphlake")


def timed(work, repeats=1):
    """The fastest of `repeats` calls, in seconds, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def watched(work, combine=max):
    """Seconds; the peak resident memory in GB of the largest process that it started, or their `sum`; and the
    result.
    """
    peak, stop = [0], threading.Event()

    def watch():
        while not stop.wait(0.1):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                peak[0] = max(peak[0], combine([0, *(child.memory_info().rss for child in children)]))

    threading.Thread(target=watch).start()
    try:
        seconds, result = timed(work)
    finally:
        stop.set()
    return seconds, peak[0] / 1e9, result


def command(*arguments, **options):
    return subprocess.run([*map(str, arguments)], check=True, capture_output=True, text=True, **options).stdout


def step_seconds(lake):
    """How long each asset took, over all of a lake's runs."""
    from lymphlake.dagster_project.instance import open_instance

    with open_instance(lake) as instance:
        steps = [step for run in instance.get_runs()[::-1] for step in instance.get_run_step_stats(run.run_id)]
    seconds = Counter()
    for step in steps:
        seconds[step.step_key.removeprefix("stored__")] += step.end_time - step.start_time
    return seconds
