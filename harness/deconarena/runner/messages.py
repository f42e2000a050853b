"""What passes between the harness and a job's process. Both travel as JSON."""

from dataclasses import dataclass, field
from typing import Any

STATUSES = ("ok", "skipped", "error", "crashed", "timeout", "out_of_memory", "invalid")
FAILURES = STATUSES[2:]


@dataclass(frozen=True)
class Limits:
    """The most wall time and memory that one job, with its children, may take."""

    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Request:
    """One job for a worker. `data` holds the training side and the input; never the truth.

    Attributes:
        origins: where the `method` and the `task` are registered. A record that was made on the
            spot comes as base64 of its cloudpickle, in `sent`.
        plugins: the plugin files in which the method may find others by name.
        preload: modules that the job's server imports first.
        out: where the prediction goes.
    """

    task: str
    method: str
    origins: dict[str, str]
    settings: dict[str, Any]
    seed: int
    data: str
    out: str
    log: str
    seconds: float
    megabytes: float
    plugins: list[str] = field(default_factory=list)
    preload: list[str] = field(default_factory=list)
    sent: dict[str, str] = field(default_factory=dict)
    import_path: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    """How a job ended.

    Attributes:
        studies: those that the fitted method's signature, gene list or weights came from.
        sources: a mark for each file that the answer depends on.
    """

    status: str
    message: str = ""
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    peak_mb: float | None = None
    studies: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
