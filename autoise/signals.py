"""Cleans up before a signal ends the process.

The handler raises nothing, since an import or a finaliser that it interrupts may swallow that.
"""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

TERMINATING = (signal.SIGTERM, signal.SIGHUP)

_cleanups: list[Callable[[], object]] = []


@contextmanager
def handled(*numbers: int) -> Iterator[None]:
    """A signal that the caller handles or ignores, as `nohup` does, stays so."""
    with ExitStack() as restoring:
        for number in numbers:
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                with suppress(ValueError):  # Only the main thread can.
                    restoring.callback(signal.signal, number, signal.signal(number, _end))
        yield


@contextmanager
def cleanup_on_signal(cleanup: Callable[[], object]) -> Iterator[None]:
    """`cleanup` runs if the process is ended meanwhile; the latest runs first."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        _cleanups.remove(cleanup)


def _end(number: int, _frame: object) -> None:
    # A second signal, as `timeout` sends, must not cut the cleanup short.
    for other in (signal.SIGINT, *TERMINATING):
        signal.signal(other, lambda *_: None)
    for cleanup in _cleanups[::-1]:
        with suppress(Exception):
            cleanup()
    if number == signal.SIGINT:
        with suppress(OSError):
            os.write(2, b"\nInterrupted\n")
    else:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(128 + number)
