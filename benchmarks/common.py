"""What the benchmarks share. Each prints its figures, beside a peer's from the same run where there is one."""

import os
import subprocess
import sys
import threading
import time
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


def watched(work):
    """Seconds; the peak resident memory of the largest process that it started, in GB; and the result."""
    peak, stop = [0], threading.Event()

    def watch():
        while not stop.wait(0.1):
            with suppress(psutil.Error):
                peak[0] = max(
                    [peak[0], *(child.memory_info().rss for child in psutil.Process().children(recursive=True))]
                )

    threading.Thread(target=watch).start()
    try:
        seconds, result = timed(work)
    finally:
        stop.set()
    return seconds, peak[0] / 1e9, result


def command(*arguments, **options):
    return subprocess.run([*map(str, arguments)], check=True, capture_output=True, text=True, **options).stdout
