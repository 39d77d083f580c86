"""A workers' job that can kill its worker."""

import os
import signal
from pathlib import Path


def job(folder, item):
    mark = Path(folder.decode(), item.decode())
    if item == b"always" or (item == b"once" and not mark.exists()):
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return str(1 // len(item)).encode() + item
