"""The workers of a Dask cluster. Dask gives a dead worker's jobs to the others."""

import functools
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from autoise.errors import AutoiseError
from autoise.parallel import check
from autoise.workers import Done, Group, Job

_SECONDS_TO_CONNECT = 10


class Cluster:
    def __init__(self, address: str, progress: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise AutoiseError(
                "--cluster needs Dask; install autoise with its extra, as in "
                "`pip install '.[cluster]'`"
            ) from None
        connect: Callable[..., Any] = distributed.Client
        progress(f"Connecting to {address}")
        try:
            self._client = connect(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AutoiseError(f"{address}: cannot reach a Dask scheduler there: {error}") from None
        if not self._client.nthreads():
            progress(f"Waiting for a worker to join {address}")

    def run(self, job: Job, groups: Sequence[Group], done: Done) -> None:
        submit = functools.partial(self._client.submit, pure=False)
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        waiting = {}
        for number, group in enumerate(groups):
            # As a task's result it draws the group to one worker, and can be made again if lost.
            shared = submit(bytes, group.shared)
            for place, item in enumerate(group.items):
                future = submit(job, shared, item)
                waiting[future] = number, place
                future.add_done_callback(finished.put)
        while waiting:
            check()
            with suppress(queue.Empty):
                future = finished.get(timeout=0.1)
                done(*waiting.pop(future), _answer(future))
                future.release()

    def close(self) -> None:
        self._client.close()


def _answer(future: Any) -> bytes | Exception:
    from distributed import KilledWorker

    try:
        answer: bytes = future.result()
    except KilledWorker:
        return AutoiseError("each worker that took it died, perhaps for want of memory")
    except CancelledError:
        return AutoiseError("the cluster cancelled it, or its scheduler is gone")
    except Exception as error:
        return error
    return answer
