"""Running jobs on Dask distributed. Dask only places them: each worker supervises its own.

A job gets one core, as each of a worker's threads stands for one. Data, predictions and logs
travel through the scheduler. Plugin files and files that settings name
must be at the same paths on every worker.
"""

import atexit
import tempfile
import threading
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from deconarena.errors import InputError
from deconarena.runner.messages import Outcome, Request
from deconarena.runner.pool import LocalPool

#: Seconds to wait for the scheduler to answer.
_CONNECT = 15
#: Jobs handed out at once while a cluster is still starting its workers.
_LEAST_SLOTS = 32
#: Seconds between a worker's looks at whether its job is still wanted.
_WATCH = 0.5


class ClusterPool:
    """The workers of a Dask scheduler."""

    def __init__(self, address: str, slots: int | None, waiting: int) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError('--scheduler needs Dask: install deconarena with "[dask]"') from error
        connect: Any = Client
        try:
            self._client = connect(address, timeout=_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        threads = sum(self._client.nthreads().values())
        self.slots = min(waiting, slots or max(_LEAST_SLOTS, 2 * threads))

    def run(self, request: Request) -> Outcome:
        from distributed import KilledWorker

        # A job whose worker is lost is run again elsewhere, from the bytes that it was sent with.
        data = Path(request.data).read_bytes()
        future = self._client.submit(_on_worker, request, data, str(Path.cwd()), pure=False)
        del data
        try:
            outcome, prediction, log = future.result()
        except KilledWorker:
            return Outcome("crashed", "every worker that ran it was lost")
        finally:
            future.release()
        Path(request.log).write_bytes(log)
        Path(request.out).write_bytes(prediction)
        result: Outcome = outcome
        return result

    def close(self) -> None:
        self._client.close()


def _on_worker(request: Request, data: bytes, directory: str) -> tuple[Outcome, bytes, bytes]:
    from distributed import get_worker

    worker = get_worker()
    key, done = worker.get_current_task(), threading.Event()
    place = threading.get_ident(), directory

    def end_if_abandoned() -> None:
        # Dask lets a cancelled task run on, so the job's processes are ended from here.
        while not done.wait(_WATCH):
            task = worker.state.tasks.get(key)
            if task is None or task.state == "cancelled":
                _pools().pop(place).close()
                return

    if place not in _pools():
        known = directory if Path(directory).is_dir() else None
        _pools()[place] = LocalPool(1, threads=1, directory=known)
    with tempfile.TemporaryDirectory(prefix="deconarena-") as folder:
        files = {name: Path(folder, name) for name in ("data", "out", "log")}
        for name, file in files.items():
            file.write_bytes(data if name == "data" else b"")
        local = replace(
            request, data=str(files["data"]), out=str(files["out"]), log=str(files["log"])
        )
        pool = _pools()[place]
        threading.Thread(target=end_if_abandoned, daemon=True).start()
        try:
            outcome = pool.run(local)
        finally:
            done.set()
        return outcome, files["out"].read_bytes(), files["log"].read_bytes()


@cache
def _pools() -> dict[tuple[int, str], LocalPool]:
    """This worker's fork servers, for each of its threads."""
    pools: dict[tuple[int, str], LocalPool] = {}

    @atexit.register
    def close() -> None:
        for pool in pools.values():
            pool.close()

    return pools
