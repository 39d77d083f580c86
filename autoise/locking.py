"""One run at a time in a folder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autoise.parallel import check


@contextmanager
def locked(folder: Path) -> Iterator[bool]:
    """Waits for other threads and processes. Gives False on a file system that has no locks."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield _wait_for(descriptor)
    finally:
        os.close(descriptor)


def _wait_for(descriptor: int) -> bool:
    """In steps, since nothing could stop a thread that waits in the system call."""
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            check()
            time.sleep(0.02)
        except OSError:
            return False
