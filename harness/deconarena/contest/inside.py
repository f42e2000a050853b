"""The program in the sandbox: it imports an entry, fits it, and predicts each input.

Its one argument is a JSON object. To standard output it writes a line of JSON with a status and a
message, then each input's values as doubles. The entry can replace all of that, so the harness
takes nothing else from here: not even the time.
"""

import json
import logging
import os
import random
import sys
import traceback
from collections.abc import Iterator, Sequence

import numpy as np

from deconarena.contest.folders import complete
from deconarena.contract.model import Model, build
from deconarena.contract.records import Method
from deconarena.contract.registry import Registry
from deconarena.errors import InputError, some
from deconarena.formats import store
from deconarena.runner.processes import die_with_parent
from deconarena.runner.worker import status_of


def main() -> None:
    """Run the job, and report on standard output whatever the entry prints there."""
    die_with_parent()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        try:
            blocks, head = list(_answers(**json.loads(sys.argv[1]))), ["ok", ""]
        except BaseException as error:
            traceback.print_exc()
            blocks, head = [], [status_of(error), f"{type(error).__name__}: {error}"[:2000]]
        replies.writelines([json.dumps(head).encode(), b"\n", *blocks])


def _answers(
    task: str, plugins: Sequence[str], method: str | None, training: str, inputs: Sequence[str]
) -> Iterator[bytes]:
    with Registry(plugins).active() as registry:
        name = method or _only_method(registry, task)
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        model: Model = build(name, task=task)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(0)
        _ = model.task.logic  # Its types must be known before the data is opened.
        model.fit(store.load(training))
        for path in inputs:
            input, targets = store.load(path)
            yield complete(model.predict(input).values, targets).to_numpy("<f8").tobytes()


def _only_method(registry: Registry, task: str) -> str:
    records = [entry.record for entry in registry.given]
    for file in set(registry.files) & registry.problems.keys():
        raise InputError(f"{file} failed to load: {registry.problems[file]}")
    names = [r.name for r in records if isinstance(r, Method) and r.task == task and not r.template]
    if len(names) != 1:
        raise InputError(
            f"an entry must register one method of the {task} task, or name one with --method; "
            f"found {some(names) or 'none'}"
        )
    return names[0]


if __name__ == "__main__":
    main()
    os._exit(0)  # Threads that the entry left running must not hold up its clock.
