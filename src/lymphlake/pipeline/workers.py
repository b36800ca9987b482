"""The Dask workers. They are started when work first needs them, and serve the process until it ends."""

import atexit
import logging
from functools import cache
from typing import TYPE_CHECKING

from lymphlake.pipeline.settings import WorkerSettings

if TYPE_CHECKING:
    from distributed import Client

WORKER_ENVIRONMENT = {
    # Keeps freed tensors in the process: handing them back to the system after each layer costs a third of the time.
    "MALLOC_TRIM_THRESHOLD_": 1 << 30,
    "MALLOC_MMAP_THRESHOLD_": 1 << 28,
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), 1),
}
DASK_CONFIG = {
    "distributed.nanny.pre-spawn-environ": WORKER_ENVIRONMENT,
    "distributed.scheduler.allowed-failures": 0,  # `work` retries instead, in a way that finds the task at fault
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


@cache
def client(settings: WorkerSettings) -> "Client":
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    if settings.scheduler:
        return Client(settings.scheduler, set_as_default=False)
    dask.config.set(DASK_CONFIG)
    cluster = LocalCluster(
        n_workers=settings.count or CPU_COUNT,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    connection = Client(cluster, set_as_default=False)
    atexit.register(lambda: (connection.close(), cluster.close()))
    return connection
