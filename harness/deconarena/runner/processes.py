"""Measuring and ending a job's whole family of processes."""

import ctypes
import os
import signal
import sys
from contextlib import suppress

import psutil

MEGABYTE = 2**20
#: From <linux/prctl.h>.
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: 0


def adopt_orphans() -> None:
    """Keep as descendants even those that detach from their parents, on Linux."""
    _prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    """Have the kernel kill this process if its parent ends, on Linux."""
    _prctl(_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def descendants() -> list[psutil.Process]:
    """Every process below this one."""
    return psutil.Process().children(recursive=True)


def megabytes(family: list[psutil.Process], *, exact: bool = False) -> float:
    """Their resident memory. `exact` is slower, and counts pages that they share only once."""
    total = 0
    for process in family:
        with suppress(psutil.Error):
            memory = process.memory_full_info() if exact else process.memory_info()
            total += getattr(memory, "pss", memory.rss)
    return total / MEGABYTE


def end_family(group: int) -> None:
    """Kill a process group and every other descendant of this process, and collect them all."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                _kill(descendants())
                os.waitpid(-1, 0)


def end_session(session: int) -> None:
    """Kill what a dead server left running."""
    members = []
    for process in psutil.process_iter():
        with suppress(OSError):
            if os.getsid(process.pid) == session:
                members.append(process)
    _kill(members)


def _kill(family: list[psutil.Process]) -> None:
    for process in family:
        with suppress(psutil.Error):
            process.kill()
