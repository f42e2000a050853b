"""Running an entry's code. The clock, the limits and the checks all stay outside the sandbox."""

import json
import logging
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from deconarena.board.text import plain
from deconarena.contest import sandbox
from deconarena.contest.folders import TRAINING, Values, Venue
from deconarena.contract.data import Prediction
from deconarena.errors import InputError
from deconarena.expression.gene_tables import HGNC, HUMAN_IDS, HUMAN_LENGTHS
from deconarena.runner import processes
from deconarena.runner.messages import FAILURES, Limits

log = logging.getLogger(__name__)

MAX_PROCESSES = 512
#: Bytes: of the log, whose end is kept, and of a reply's first line.
_LONGEST_LOG, _LONGEST_HEAD = 2**20, 2**16
_LONGEST_MESSAGE = 2_000
#: Seconds between looks at the processes.
_POLL = 0.05
_DOUBLE = np.dtype("<f8")
#: An entry's own copies of public files go in this folder, laid out as DECONARENA_DATA is.
_OWN_DATA = "deconarena-data"


@dataclass(frozen=True, eq=False)
class Run:
    """How a run ended. Its seconds are those of the whole process, from start to end."""

    status: str
    message: str = ""
    seconds: float | None = None
    peak_mb: float | None = None
    log: str = ""
    values: Values = field(default_factory=dict)


def sandboxed(trust: bool) -> bool:
    """Whether code will run in the sandbox. Raises InputError if it cannot, and is not trusted."""
    if (why := sandbox.trouble()) and not trust:
        raise InputError(
            f"an entry's code needs a sandbox, and {why}. With --trust it runs without one, and "
            "can then read the sealed truth and all your files"
        )
    return why is None


def run_code(
    venue: Venue,
    code: Path,
    plugins: Sequence[str],
    method: str | None,
    inputs: Sequence[str],
    trust: bool,
) -> Run:
    """Fit the method that the folder `code` registers, and predict `inputs`."""
    limits, boxed = venue.terms.limits, sandboxed(trust)
    shown: dict[Path, Path] = {}

    def show(source: Path, place: str) -> Path:
        shown[Path(place)] = source
        return Path(place) if boxed else source.absolute()

    def data(name: str) -> str:
        return str(show(venue.data(name), f"/contest/{name}"))

    root = show(code, "/entry")
    job = {
        "task": venue.task.name,
        "plugins": [str(root / name) for name in plugins],
        "method": method,
        "training": data(TRAINING),
        "inputs": list(map(data, inputs)),
    }
    words = [sys.executable, "-PuB", "-m", f"{__package__}.inside", json.dumps(job)]
    size = _DOUBLE.itemsize * sum(len(s) * len(t) for s, t in map(venue.labels, inputs))
    with tempfile.TemporaryDirectory(prefix="deconarena-", ignore_cleanup_errors=True) as home:
        variables = sandbox.environment("/tmp" if boxed else home)
        if (code / _OWN_DATA).is_dir():
            variables["DECONARENA_DATA"] = str(root / _OWN_DATA)
        if boxed:
            # The core converts units and gene ids with these public tables, and no other file.
            for table in (HUMAN_IDS, HUMAN_LENGTHS, HGNC):
                if file := table.local():
                    show(file, f"/tmp/.cache/deconarena/downloads/{table.path}")
            scratch = int(limits.megabytes * processes.MEGABYTE)
            words = [*sandbox.command(shown, venue.secrets, scratch), *words]
        else:
            log.warning("Running the entry without a sandbox")
        run, reply = _supervised(words, variables, home, limits, _LONGEST_HEAD + size)
    if run.status != "ok":
        return run
    head, _, body = reply.partition(b"\n")
    try:
        status, message = json.loads(head[:_LONGEST_HEAD])
        if status != "ok":
            text = _shown(str(message)[:_LONGEST_MESSAGE].encode(errors="replace"))
            return replace(run, status=status if status in FAILURES else "error", message=text)
        return replace(run, values=_values(venue, inputs, body))
    except InputError as error:
        return replace(run, status="invalid", message=str(error))
    except (ValueError, TypeError, RecursionError):
        return replace(run, status="crashed", message="it ended without giving a prediction")


def _values(venue: Venue, inputs: Sequence[str], body: bytes) -> Values:
    labels = [venue.labels(name) for name in inputs]
    ends = np.cumsum([len(samples) * len(targets) for samples, targets in labels])
    blocks = np.split(np.frombuffer(body, _DOUBLE), ends[:-1])
    values = {}
    for name, (samples, targets), block in zip(inputs, labels, blocks, strict=True):
        frame = pd.DataFrame(block.reshape(len(samples), len(targets)), samples, targets)
        flags = pd.DataFrame(np.where(frame.isna(), "no value", ""), samples, targets)
        values[name] = venue.checked(name, Prediction(frame, flags=flags))
    return values


def _supervised(
    words: list[str], variables: Mapping[str, str], folder: str, limits: Limits, longest: int
) -> tuple[Run, bytes]:
    """Run a command within the limits, and give at most `longest` bytes of its standard output."""
    reply, tail = bytearray(), bytearray()
    began, peak, verdict = time.monotonic(), 0.0, None
    with (
        subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=variables,
            start_new_session=True,
        ) as child,
        selectors.DefaultSelector() as pipes,
    ):
        assert child.stdout is not None
        assert child.stderr is not None
        pipes.register(child.stdout, selectors.EVENT_READ, reply)
        pipes.register(child.stderr, selectors.EVENT_READ, tail)
        looked, family = began, [psutil.Process(child.pid)]
        try:
            while verdict is None:
                ended = child.poll() is not None
                ready = pipes.select(0 if ended else _POLL if pipes.get_map() else _POLL / 50)
                if ended and not ready:
                    break
                for key, _ in ready:
                    if chunk := os.read(key.fd, 2**16):
                        key.data.extend(chunk)
                    else:
                        pipes.unregister(key.fileobj)
                del tail[:-_LONGEST_LOG]
                if not ended and time.monotonic() - looked > _POLL:
                    with suppress(psutil.Error):
                        family[1:] = family[0].children(recursive=True)
                    if processes.megabytes(family) > peak:
                        peak = max(peak, processes.megabytes(family, exact=True))
                    looked = time.monotonic()
                verdict = _breach(limits, time.monotonic() - began, peak, len(family))
                if len(reply) > longest:
                    verdict = "invalid", "it wrote more than a prediction takes"
            seconds = time.monotonic() - began
        finally:
            # The sandbox's first process dies with bubblewrap, and takes all the others with it.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
    text = "".join(_shown(line) + "\n" for line in bytes(tail).splitlines())
    status, message = verdict or ("ok", "")
    return Run(status, message, seconds, peak, text), bytes(reply)


def _shown(output: bytes) -> str:
    """An entry's output as text that cannot steer a terminal."""
    return plain(output.decode(errors="replace"), "terminal")


def _breach(limits: Limits, seconds: float, peak: float, count: int) -> tuple[str, str] | None:
    if seconds > limits.seconds:
        return "timeout", f"stopped at the limit of {limits.seconds:g} s"
    if peak > limits.megabytes:
        return "out_of_memory", f"went over the limit of {limits.megabytes / 1024:g} GB"
    if count > MAX_PROCESSES:
        return "error", f"went over the limit of {MAX_PROCESSES} processes"
    return None
