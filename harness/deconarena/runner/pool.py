"""Running jobs on this machine, each through a fork server."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from deconarena.runner.messages import Outcome, Request
from deconarena.runner.threads import NO_SPINNING, limited_to


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Pool(Protocol):
    """Where jobs run. `run` is called from `slots` threads at once."""

    slots: int

    def run(self, request: Request) -> Outcome:
        """Run a job to its end, leaving its prediction and log where the request says."""

    def close(self) -> None:
        """End the jobs in progress and everything that they started."""


class LocalPool:
    """Fork servers on this machine, with the cores divided between `slots` jobs.

    `prefix` is a command to start each server under, such as a sandbox, and `directory` the jobs'
    working directory.
    """

    def __init__(
        self,
        slots: int,
        threads: int | None = None,
        prefix: Sequence[str] = (),
        directory: str | None = None,
    ) -> None:
        self.slots, self._prefix, self._directory = slots, prefix, directory
        limits = limited_to(threads or max(1, cores() // slots))
        self._environment = {**NO_SPINNING, **os.environ, **limits}
        self._lock = threading.Lock()
        self._idle: dict[tuple[str, ...], list[subprocess.Popen[str]]] = {}
        self._servers: list[subprocess.Popen[str]] = []
        self._closed = False

    def run(self, request: Request) -> Outcome:
        preload = tuple(request.preload)
        server = self._take(preload)
        assert server.stdin is not None
        assert server.stdout is not None
        with suppress(OSError, ValueError):
            print(json.dumps(vars(request)), file=server.stdin, flush=True)
            outcome = Outcome(**json.loads(server.stdout.readline()))
            with self._lock:
                self._idle[preload].append(server)
            return outcome
        from deconarena.runner.processes import end_session

        end_session(server.pid)
        return Outcome("crashed", f"the process that supervised it ended with code {server.wait()}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for server in self._servers:
            with suppress(OSError):
                if server.stdin:
                    server.stdin.close()
        for server in self._servers:
            server.wait()
            if server.stdout:
                server.stdout.close()

    def _take(self, preload: tuple[str, ...]) -> subprocess.Popen[str]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the pool is closed")
            if idle := self._idle.setdefault(preload, []):
                return idle.pop()
            # Its own session keeps it alive through Ctrl-C and kill, so that it can clean up.
            server = subprocess.Popen(
                [*self._prefix, sys.executable, "-Pu", "-m", "deconarena.runner.server", *preload],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=self._directory,
                env=self._environment,
                start_new_session=True,
            )
            self._servers.append(server)
            return server
