"""The entrants' kit as plain files: training data, inputs, an example entry and the rules."""

import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deconarena.contest.dealing import Dealt
from deconarena.contest.folders import Values, Venue
from deconarena.contract.data import Prediction, Training
from deconarena.formats.atomic import write_text

#: 2000-01-01. The order in which files were written then shows in none of their dates.
_FILE_TIME = 946_684_800

_README = """\
# {terms.name}

A `{terms.task}` contest, ranked by `{terms.metric}`.{practice}

| File | Content |
|---|---|
| `train/` | All that you may train on. `train.toml` describes it for `deconarena` |
| `inputs/` | What to predict: {inputs} |
| `example/` | Predictions of the right shape |
| `contest.json` | The rules below, for programs |
| `exact/` | The same data as plugins and commands are given it |

## Enter

Run these in this folder, with a method's name for METHOD.

```sh
deconarena fit METHOD --plugin train.toml -d train -o my.model
{predict}
deconarena contest validate . ENTRY
```

{entry}
Validating is free. Send the entry to the organiser with your team's name.

## Rules

- Deadline: {deadline}.
- A team has {terms.daily} entries in any 24 hours, and {terms.total} in all.
- Code runs without a network, within {terms.timeout:g} seconds and {terms.memory:g} GB.
- The live board scores the test samples. A team's score moves only when an entry is clearly better
  than its best so far.
- The holdout alone decides the result. It scores your last valid entry, unless you choose another.
- The holdout truth, after a salt, has the sha256
  `{terms.commitment}`.
  Keep this kit, and check that after the close with `deconarena contest verify KIT FINAL`.
"""
_CODE = "a plugin's `.py` or `.toml` file, or a folder with an `entry.py` or `entry.toml`"
_OPEN = (
    "ENTRY is a folder of predictions such as `mine`, with a file named after each input;\n"
    f"or {_CODE}.\nThe inputs hold both the test samples and the holdout: predict them all."
)
_CODE_ONLY = f"ENTRY is {_CODE}.\nIt will be run on the holdout, which is not in this kit."


def write_kit(kit: Venue, dealt: Dealt, example: Values) -> None:
    """Write what people and other programs read, into a kit that is already furnished."""
    rules, root, terms = kit.task.logic, kit.path, kit.terms
    _write_training(kit, dealt.training)
    commands, files = [], []
    for name, cohort in dealt.public.items():
        folder = root / "inputs" / f".{name}"
        folder.mkdir(parents=True)
        written = rules.write_input(cohort.input, folder)
        options = rules.input_options(cohort.input, folder)
        # `predict` names its output after its input, and an entry's files are found by that name.
        moved = {
            file: file.rename(
                folder.with_name(name + (file.suffix if file == written else f".{file.name}"))
            )
            for file in list(folder.iterdir())
        }
        folder.rmdir()
        files.append(moved[written].relative_to(root).as_posix())
        words = ["deconarena", "predict", "my.model", files[-1], "-o", f"mine/{name}.tsv"]
        for key, value in options.items():
            value = moved[value].relative_to(root) if isinstance(value, Path) else value
            words += [f"--{key.replace('_', '-')}", str(value)]
        commands.append(shlex.join(words))
        rules.write_prediction(Prediction(example[name]), root / "example" / f"{name}.tsv", {})
    text = _README.format(
        terms=terms,
        practice=" It is a practice round: its truth is public." * terms.practice,
        inputs=", ".join(f"`{file}`" for file in files),
        predict="\n".join(commands),
        entry=_CODE_ONLY if terms.code_only else _OPEN,
        deadline=terms.deadline or "when the organiser closes the contest",
    )
    write_text(root / "README.md", text)
    for path in [*root.rglob("*"), root]:
        os.utime(path, (_FILE_TIME, _FILE_TIME))


def _write_training(kit: Venue, training: Training) -> None:
    """The files, and a TOML file whose dataset `train` has all the others in its pool."""
    rules, tables = kit.task.logic, []
    for part in (*training.cohorts, *training.references):
        folder = kit.path / "train" / part.name
        folder.mkdir(parents=True)
        if any(part is cohort for cohort in training.cohorts):
            options = rules.write_cohort(part, folder)
        else:
            options = rules.write_reference(part, folder)
        tables.append({"name": part.name, "task": kit.task.name, "study": part.study, **options})
    if tables:
        tables[0] |= {"name": "train", "pool": [table["name"] for table in tables[1:]]}

    def toml(value: Any) -> str:
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{toml(k)} = {toml(v)}" for k, v in value.items()) + "}"
        value = value.relative_to(kit.path).as_posix() if isinstance(value, Path) else value
        return json.dumps(value, ensure_ascii=False)

    blocks = [
        "[[dataset]]\n" + "".join(f"{key} = {toml(value)}\n" for key, value in table.items())
        for table in tables
    ]
    write_text(kit.path / "train.toml", "\n".join(blocks))
