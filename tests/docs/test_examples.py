"""The manual's examples work, and its links lead somewhere.

A page's `sh` and `python` blocks run in order, in a folder that holds only a copy of `examples/`,
without public data. A block after `<!-- file: NAME -->` is written to that file. A `console` block
needs a user's own files or a long run, so only its commands and options are checked.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from deconarena.cli.app import application

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("leaderboards/*.md")]
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = {k: v for k, v in os.environ.items() if k != "DECONARENA_DATA"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    programs = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    python = ""
    for file, language, text in BLOCK.findall(page.read_text()):
        if file:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(text)
        elif language in programs:
            # A Python block may lean on the imports of those before it.
            source = python + text if language == "python" else text
            if language == "python":
                python += "".join(re.findall(r"^(?:from|import) [^(\n]*\n", text, re.MULTILINE))
            command = [*programs[language], source]
            done = subprocess.run(
                command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}{done.stderr}"


@each_page
def test_commands_that_cannot_run_here_exist_with_their_options(page):
    blocks = [text for _, kind, text in BLOCK.findall(page.read_text()) if kind == "console"]
    lines = "".join(blocks).replace("\\\n", " ")
    for line in re.findall(r"^\$ (?:\S+=\S+ )*(?:\S+/)?deconarena (.*)", lines, re.MULTILINE):
        command, words = get_command(application()), shlex.split(line, comments=True)
        while hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {name for p in command.params for name in (*p.opts, *p.secondary_opts)}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= {*known, "--help"}, line


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_the_reference_every_command():
    readme, reference = ((ROOT / name).read_text() for name in ("README.md", "docs/commands.md"))
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
    commands = get_command(application()).commands
    assert [name for name in commands if f"`{name}" not in reference] == []
