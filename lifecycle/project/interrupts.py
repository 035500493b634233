"""Makes Ctrl-C, SIGTERM and a closed terminal end any command in time.

The main thread gets one KeyboardInterrupt, and stops what it started. It may be in a call that Python cannot
interrupt, or come to wait for a server that hangs, so a watchdog ends the process if that takes too long. That is safe
at any moment: all writes are transactions.
"""

import atexit
import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NoReturn

INTERRUPTED = 130
_PATIENCE = 2.3
_TIME_TO_TIDY = 0.4
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class _Ending:
    status: int = INTERRUPTED
    is_heard: bool = False
    is_raised: bool = False
    is_leaving: bool = False
    alarm: int | None = None  # a descriptor that wakes the watchdog


_ending = _Ending()


def install() -> None:
    atexit.register(_outrun_threads)  # first, so that it runs last
    listener, _ending.alarm = os.pipe()
    os.set_blocking(_ending.alarm, False)
    signal.set_wakeup_fd(_ending.alarm, warn_on_full_buffer=False)  # written to even while SQLite has the main thread
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    threading.Thread(target=_watch, args=(listener,), name="watchdog", daemon=True).start()


@contextmanager
def expected() -> Iterator[None]:
    """For a command that runs until it is interrupted, which is then no failure."""
    _ending.status = 0
    with suppress(KeyboardInterrupt):
        yield


def status() -> int | None:
    """The exit status, once there has been an interrupt."""
    return _ending.status if _ending.is_heard else None


def leave(status: int) -> NoReturn:
    _ending.status, _ending.is_leaving = status, True
    sys.exit(status)


def hear() -> None:
    """Starts the watchdog's wait. Whatever breaks from now on was broken by the interrupt, and is not told."""
    _ending.is_heard = True
    logging.disable()
    warnings.simplefilter("ignore")
    sys.unraisablehook, threading.excepthook = lambda _: None, lambda _: None
    if _ending.alarm is not None:  # an event loop takes the wake-up descriptor for itself
        with suppress(BlockingIOError):
            os.write(_ending.alarm, bytes([signal.SIGINT]))


def _outrun_threads() -> None:
    """OpenSSL frees its memory at exit, which would crash an abandoned thread that is still loading certificates."""
    if _ending.is_leaving and threading.active_count() > 2:  # this one and the watchdog
        os._exit(_ending.status)


def _interrupt(*_: object) -> None:
    hear()
    if not _ending.is_raised:  # a second one would break off the tidying
        _ending.is_raised = True
        raise KeyboardInterrupt


def _watch(listener: int) -> None:
    while os.read(listener, 1)[0] not in _SIGNALS:
        pass
    deadline, groups = time.monotonic() + _PATIENCE, set()
    with suppress(Exception):  # nothing may keep it from its deadline
        groups = _groups_apart()
        atexit.register(_signal, groups, signal.SIGTERM)
        time.sleep(0.1)
        if not _ending.is_heard:  # a signal that comes just before a blocking call does not end that call
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(max(deadline - time.monotonic(), 0))
    try:
        _signal(groups, signal.SIGKILL)
        threading.Timer(_TIME_TO_TIDY, os._exit, [_ending.status]).start()
        atexit._run_exitfuncs()  # removes the temporary folders too
    finally:
        os._exit(_ending.status)


def _groups_apart() -> set[int]:
    """Ctrl-C does not reach another session, such as COMMAND's, or the worker's with its login plugin."""
    import psutil

    groups = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(OSError):
            if os.getsid(process.pid) != os.getsid(0):
                groups.add(os.getpgid(process.pid))
    return groups


def _signal(groups: set[int], how: signal.Signals) -> None:
    for group in groups:
        with suppress(OSError):
            os.killpg(group, how)
