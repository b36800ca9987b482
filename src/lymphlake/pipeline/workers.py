"""The Dask workers: local, a scheduler's or SLURM's. They start when work first needs them, and serve the process."""

import atexit
import ctypes
import logging
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from lymphlake.errors import Refusal
from lymphlake.models.devices import visible_gpus
from lymphlake.pipeline.settings import SlurmSettings, WorkerSettings
from lymphlake.progress import console

if TYPE_CHECKING:
    from distributed import Client, SpecCluster

WORKER_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), 1
)
DASK_CONFIG = {
    "distributed.nanny.pre-spawn-environ": WORKER_ENVIRONMENT,
    "distributed.scheduler.allowed-failures": 0,  # `work` retries instead, in a way that finds the task at fault
    "distributed.worker.memory.pause": False,  # a worker holds no results to spill, so it would pause for ever
    "distributed.worker.memory.spill": False,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
NO_DASHBOARD = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
LEAST_MEMORY = 2_000_000_000
"""For each worker."""


@cache
def keep_freed_memory() -> None:
    """Handing freed arrays back to the system after each step costs a third of the time, and Dask asks for that."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_TRIM_THRESHOLD, 1 << 30)
        mallopt(M_MMAP_THRESHOLD, 1 << 28)


def local_workers(count: int | None, gpus: list[str]) -> list[dict]:
    """Each worker's options: one for each GPU, with the cores as its threads; with none, one for each core."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    cores = count or max(1, min(CPU_COUNT, MEMORY_LIMIT // LEAST_MEMORY))
    threads = max(1, cores // len(gpus)) if gpus else 1
    devices = gpus or [""] * cores
    return [
        {"nthreads": threads, "memory_limit": MEMORY_LIMIT // len(devices), "env": {"CUDA_VISIBLE_DEVICES": device}}
        for device in devices
    ]


def _local(count: int | None, gpus: list[str]) -> SpecCluster:
    from distributed import Nanny, Scheduler, SpecCluster

    shared = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    return SpecCluster(
        {n: {"cls": Nanny, "options": own | shared} for n, own in enumerate(local_workers(count, gpus))},
        {"cls": Scheduler, "options": {"host": "127.0.0.1", **NO_DASHBOARD}},
        silence_logs=logging.CRITICAL,
    )


def _slurm(settings: SlurmSettings, folder: Path) -> SpecCluster:
    """Its scheduler listens on the cluster's network, so it admits only workers that hold this run's certificate."""
    try:
        from dask_jobqueue import SLURMCluster
    except ImportError as error:
        raise Refusal("lake.yaml: workers.slurm needs lymphlake's extra `slurm`: pip install '.[slurm]'.") from error

    folder.mkdir(0o700, exist_ok=True)
    return SLURMCluster(
        n_workers=settings.jobs * (processes := 1 if settings.gpu else settings.cores),
        processes=processes,
        job_name="lymphlake",
        job_extra_directives=[*(["--gpus=1"] if settings.gpu else []), *settings.directives],
        job_script_prologue=[f"export {name}={value}" for name, value in WORKER_ENVIRONMENT.items()],
        security=True,
        shared_temp_directory=str(folder),
        log_directory=str(folder),
        scheduler_options=dict(NO_DASHBOARD),
        silence_logs=logging.CRITICAL,
        **settings.model_dump(include={"cores", "memory", "walltime", "queue", "account", "interface"}),
    )


@cache
def _client(settings: str, gpus: tuple[str, ...], slurm_folder: Path | None) -> Client:
    import dask
    from distributed import Client

    own = WorkerSettings.model_validate_json(settings)
    if own.scheduler:
        try:
            connection = Client(own.scheduler, set_as_default=False, timeout=15)
        except (OSError, ValueError) as error:
            raise Refusal(f"lake.yaml: workers.scheduler: no Dask scheduler answers at {own.scheduler}.") from error
    else:
        dask.config.set(DASK_CONFIG)
        cluster = _slurm(own.slurm, slurm_folder) if own.slurm and slurm_folder else _local(own.count, list(gpus))
        atexit.register(cluster.close)
        connection = Client(cluster, set_as_default=False)
    atexit.register(connection.close)
    if not connection.nthreads() and (own.scheduler or own.slurm):
        console.print("Waiting for a worker to join the scheduler.")
    return connection


def client(settings: WorkerSettings, root: Path, on_gpu: bool = False) -> Client:
    """Work that is not `on_gpu` is bound by Python, so on one machine it gets a process for each core instead."""
    gpus = visible_gpus() if on_gpu and not (settings.scheduler or settings.slurm) else ()
    return _client(settings.model_dump_json(exclude={"task_minutes"}), gpus, root / "slurm" if settings.slurm else None)


def warm_up(settings: WorkerSettings, root: Path, modules: Sequence[str]) -> None:
    """Starts local workers and has them import `modules`, for a caller who knows that work is coming."""
    if not (settings.scheduler or settings.slurm):
        client(settings, root).run(_import_all, modules)


def _import_all(modules: Sequence[str]) -> None:
    for name in modules:
        import_module(f"lymphlake.{name}")
