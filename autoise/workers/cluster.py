"""The workers of a Dask cluster. Dask gives a dead worker's jobs to the others."""

import functools
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, cast

from autoise.errors import AutoiseError
from autoise.parallel import check
from autoise.workers import Done, Group, Job, WorkerDied, Workers

_SECONDS_TO_CONNECT = 10


class Cluster(Workers):
    """A connection to a Dask scheduler."""

    def __init__(self, address: str, progress: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            advice = "install autoise with its extra, as in `pip install '.[cluster]'`"
            raise AutoiseError(f"--cluster needs Dask; {advice}") from None
        connect: Callable[..., Any] = distributed.Client
        progress(f"Connecting to {address}")
        try:
            self._client = connect(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise AutoiseError(f"{address}: cannot reach a Dask scheduler there: {error}") from None
        self._waiting = functools.partial(progress, f"Waiting for a worker to join {address}")

    def _attempt(self, job: Job, groups: Sequence[Group], done: Done) -> None:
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
        had_workers = True
        while waiting:
            check()
            try:
                future = finished.get(timeout=0.2)
            except queue.Empty:
                has_workers = self._has_workers()
                if had_workers and not has_workers:
                    self._waiting()
                had_workers = has_workers
            else:
                done(*waiting.pop(future), _answer(future))
                future.release()

    def _has_workers(self) -> bool:
        with suppress(Exception):  # Without a scheduler, the jobs are about to be cancelled.
            return bool(self._client.nthreads())
        return True

    def close(self) -> None:
        self._client.close()


def _answer(future: Any) -> bytes | Exception:
    from distributed import KilledWorker

    try:
        return cast(bytes, future.result())
    except KilledWorker:
        return WorkerDied("each worker that took it died, perhaps for want of memory")
    except CancelledError:
        return AutoiseError("the cluster cancelled it, or its scheduler is gone")
    except Exception as error:
        return error
