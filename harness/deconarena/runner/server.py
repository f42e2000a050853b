"""The fork server: it imports what jobs share, then forks and supervises one job at a time.

It reads a `Request` a line and answers with an `Outcome` a line. It holds no data and computes
nothing, so each job starts clean. When its input closes, for whatever reason the harness ended, it
kills the job's family and exits. Its arguments are the modules to import first.
"""

import dataclasses
import faulthandler
import gc
import importlib
import json
import os
import select
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from deconarena.runner import processes
from deconarena.runner.messages import STATUSES, Outcome, Request
from deconarena.runner.sources import Watch

#: Seconds between looks at a job's memory, and between searches for its new children.
_POLL, _SEARCH = 0.02, 0.25
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    """Serve until standard input closes."""
    watch = Watch(time.time_ns())
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # A module that prints as it loads must not break the protocol.
    gc.disable()
    for module in ("deconarena.runner.worker", *sys.argv[1:]):
        with suppress(Exception):  # The job that needs it reports why.
            importlib.import_module(module)
    shared = watch.marks(sys.argv[1:2])
    gc.freeze()
    gc.enable()
    processes.adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit(1))
    for line in sys.stdin:
        request = Request(**json.loads(line))
        with tempfile.TemporaryDirectory(prefix="deconarena-", ignore_cleanup_errors=True) as temp:
            started = time.time_ns()
            if (pid := os.fork()) == 0:
                for descriptor in (replies.fileno(), woken, wake):
                    os.close(descriptor)
                _job(request, temp, watch, started)
            try:
                outcome = _supervise(pid, request, Path(temp), woken)
            finally:
                processes.end_family(pid)
        outcome = dataclasses.replace(outcome, sources=shared | outcome.sources)
        print(json.dumps(vars(outcome)), file=replies, flush=True)


def _job(request: Request, temp: str, watch: Watch, started: int) -> NoReturn:
    from deconarena.runner.worker import work

    try:
        os.setpgid(0, 0)
        processes.die_with_parent()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        log = os.open(request.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)
        for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
            os.dup2(source, target)
        faulthandler.enable()
        os.environ["TMPDIR"] = tempfile.tempdir = temp
        sys.dont_write_bytecode = True
        watch.start(started)
        own = os.getpid()
        outcome = work(request, watch)
        if os.getpid() == own:  # A method may have forked.
            Path(temp, ".outcome").write_text(json.dumps(vars(outcome)))
    finally:
        os._exit(0)


def _supervise(pid: int, request: Request, temp: Path, woken: int) -> Outcome:
    began = searched = time.monotonic()
    family, peak = [psutil.Process(pid)], 0.0
    while True:
        ready = select.select([sys.stdin, woken], [], [], _POLL)[0]
        if sys.stdin in ready:
            sys.exit(0)
        if woken in ready:
            os.read(woken, 4096)
        ended, status, usage = os.wait4(pid, os.WNOHANG)
        if ended:
            peak = max(peak, usage.ru_maxrss * _RSS_UNIT / processes.MEGABYTE)
            break
        now = time.monotonic()
        if now - began > request.seconds:
            return Outcome(
                "timeout", f"stopped at the limit of {request.seconds:g} s", peak_mb=peak
            )
        if now - searched > _SEARCH:
            family, searched = processes.descendants(), now
        used = processes.megabytes(family)
        if len(family) > 1 and used > peak:
            used = processes.megabytes(family, exact=True)
        if (peak := max(peak, used)) > request.megabytes:
            break
    if peak > request.megabytes:
        message = f"took {peak / 1024:.2f} GB, over the limit of {request.megabytes / 1024:.3g} GB"
        return Outcome("out_of_memory", message, peak_mb=peak)
    with suppress(OSError, ValueError, TypeError):
        outcome = Outcome(**json.loads((temp / ".outcome").read_text()))
        if outcome.status in STATUSES:
            return dataclasses.replace(outcome, peak_mb=peak)
    code = os.waitstatus_to_exitcode(status)
    cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
    return Outcome("crashed", f"its process ended with {cause}", peak_mb=peak)


if __name__ == "__main__":
    main()
    os._exit(0)  # Unloading large libraries is slow, and there is nothing to save.
