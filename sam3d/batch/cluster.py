"""A batch's tasks on a Dask cluster whose workers see the same files."""

from collections.abc import Iterator, Sequence
from typing import Any

from sam3d.batch.preflight import Tell
from sam3d.batch.tasks import Task, TaskOutcome, failure, process
from sam3d.errors import Sam3dError

_CONNECT_SECONDS = 10


def process_on_cluster(tasks: Sequence[Task], address: str, tell: Tell) -> Iterator[TaskOutcome]:
    """Outcomes as they arrive. The scheduler gives a lost worker's tasks to the others."""
    try:
        import distributed
    except ImportError as error:
        raise Sam3dError(
            "--scheduler needs Dask. Install it with: pip install 'dask[distributed]'"
        ) from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Sam3dError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from error
    with client:
        if not client.nthreads():
            tell(
                "The cluster has no worker yet. On each machine, set OMP_NUM_THREADS and "
                "MKL_NUM_THREADS to its cores and run: "
                f"dask worker {address} --nthreads 1 --memory-limit 0"
            )
        futures = {client.submit(process, task, pure=False): task for task in tasks}
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except (Exception, dask.CancelledError) as error:
                yield failure(futures[future], error)
