import json
import os
import shutil
import socket

import pandas as pd
import pytest

from deconarena import InputError, contest
from deconarena.contest import closing, entries, sandbox

pytestmark = pytest.mark.usefixtures("bubblewrap")

#: Run at an entry's import. It prints which of the test's own files and server it can reach.
SNOOP = """
import json, socket
def can(action):
    try:
        action()
    except OSError:
        return False
    return True
reached = [name for name, path in {files}.items() if can(Path(path).read_bytes)]
reached += ["link"] * can(Path(__file__).with_name("link").read_bytes)
reached += ["server"] * can(lambda: socket.create_connection(("127.0.0.1", {port}), 2).close())
reached += ["own folder"] * can(Path(__file__).with_name("written").touch)
seen = [p.read_bytes() for p in Path("/proc").glob("[12]/environ") if can(p.read_bytes)]
reached += ["variable"] * ("ORGANISER_WORD" in str([seen, dict(os.environ)]))
print("reached", json.dumps(reached))
"""


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(sandbox, "trouble", lambda: "bubblewrap is not installed")


@pytest.fixture
def snoop(cup, plugin, write, tmp_path, monkeypatch):
    """`snoop()` submits that entry, and gives what it reached."""
    folder = cup()
    files = {"truth": str(folder / "sealed/holdout.tsv")}
    for name in ("DATA", "CACHE"):
        files[name] = str(write(f"{name}/file", "text"))
        monkeypatch.setenv(f"DECONARENA_{name}", str(tmp_path / name))
    monkeypatch.setenv("ORGANISER_WORD", "private")
    with socket.create_server(("127.0.0.1", 0)) as server:
        entry = plugin(SNOOP.format(files=files, port=server.getsockname()[1])).parent
        (entry / "link").symlink_to(files["truth"])

        def snoop():
            receipt = contest.submit(folder, entry, team="a", trust=True)
            assert receipt.status == "ok", receipt.log
            return json.loads(receipt.log.split("reached")[1].splitlines()[0])

        yield snoop


def test_code_reaches_no_secret_even_one_that_lies_among_pythons_own_files(
    snoop, tmp_path, monkeypatch
):
    shown = [*sandbox._python(), tmp_path]
    monkeypatch.setattr(sandbox, "_python", lambda: shown)
    assert snoop() == []


def test_without_a_sandbox_trusted_code_reaches_them_all(snoop, no_sandbox):
    assert snoop() == ["truth", "DATA", "CACHE", "link", "server", "own folder"]


def test_without_a_sandbox_other_code_is_not_even_imported(cup, plugin, tmp_path, no_sandbox):
    folder, entry = cup(), plugin(f"Path({str(tmp_path / 'ran')!r}).touch()")
    with pytest.raises(InputError, match="--trust"):
        contest.submit(folder, entry, team="a")
    with pytest.raises(InputError, match="--trust"):
        contest.validate(folder / "kit", entry)
    assert not (tmp_path / "ran").exists()
    assert "a" not in contest.board(folder)["team"].tolist()


def test_the_close_runs_the_command_as_it_was_submitted_and_only_once(cup, write, monkeypatch):
    folder = cup(code_only=True)
    script = """\
        #!/bin/sh
        awk -F'\\t' -v weight="$(cat "$3")" 'NR == 1 {print} NR > 1 && NR < 5 {
            printf "%s", $1; for (i = 2; i <= NF; i++) printf "\\t%s", $i / weight; print ""
        }' "$1" > "$2"
        """
    toml = """
        [[method]]
        name = "mine"
        unit = "linear"
        command = ["./mine.sh", "{input}", "{output}", "weights.txt"]
        """
    write("entry/mine.sh", script).chmod(0o755)
    write("entry/weights.txt", "100")
    entry = write("entry/entry.toml", toml).parent
    receipt = contest.submit(folder, entry, team="a")
    assert receipt.status == "ok", receipt.log
    shutil.rmtree(entry)
    with monkeypatch.context() as patch:
        patch.setattr(closing, "_publish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            contest.close(folder)
    monkeypatch.setattr(closing, "run_entry", None)
    best = contest.close(folder).iloc[0]
    assert (best["method"], best["seconds"] > 0) == ("a", True)
    assert best["rmse"] < 1e-5


def test_nothing_that_code_says_of_the_holdouts_inputs_leaves_the_sealed_folder(cup, plugin, guess):
    folder = cup(code_only=True)
    known = guess(folder).iloc[0, 0]
    entry = plugin(body=f"assert abs(values.iloc[0, 0] - {known}) < 1e-9, 'smuggled'")
    assert contest.submit(folder, entry, team="a").status == "ok"
    row = contest.close(folder).set_index("method").loc["a"]
    assert pd.isna(row["rank"])
    assert row["note"] == "error on the holdout"
    assert not any(b"smuggled" in file.read_bytes() for file in (folder / "final").iterdir())
    assert "smuggled" in next(folder.glob("sealed/entries/*/holdout.log")).read_text()


FORGE = "os.write(3, {}); os._exit(0)"


@pytest.mark.parametrize(
    ("top", "terms", "status"),
    [
        ("os.fork(); os.setsid(); time.sleep(600)", {"timeout": 1.5}, "timeout"),
        ("held = b'x' * 2**29; time.sleep(600)", {"memory": 0.3}, "out_of_memory"),
        (FORGE.format("""b'["ok", ""]\\n' + bytes(2**17)"""), {}, "invalid"),
        (FORGE.format("""b'["ok", ""]\\n' + bytes(8)"""), {}, "crashed"),
        (FORGE.format("""rb'[[], "\\u001b[2J\\ud800"]'"""), {}, "error"),
    ],
)
def test_code_that_breaks_a_limit_or_forges_its_reply_fails_alone(cup, plugin, top, terms, status):
    folder = cup(**terms)
    receipt = contest.submit(folder, plugin(top), team="a")
    assert (receipt.status, receipt.final, receipt.left) == (status, None, 99)
    assert receipt.message.isprintable()


def test_an_entrant_can_try_code_with_the_kit_alone(cup, plugin, guess):
    folder = cup()
    shutil.rmtree(folder / "sealed")
    run = contest.validate(folder / "kit", plugin("print('\\x1b[2Jhello')"))
    assert run.log == " [2Jhello\n"
    pd.testing.assert_frame_equal(run.values["set1"], guess(folder), check_names=False)


def test_an_entry_that_is_too_large_or_not_plain_files_is_refused(cup, plugin, monkeypatch):
    folder, entry = cup(), plugin().parent
    with pytest.raises(InputError, match="overlaps the sealed folder"):
        contest.submit(folder, plugin(name="entry.py").parent, team="a")
    with pytest.raises(InputError, match="overlaps the sealed folder"):
        contest.validate(folder / "kit", folder.parent)
    os.mkfifo(entry / "pipe")
    with pytest.raises(InputError, match="only files, folders and links"):
        contest.submit(folder, entry, team="a")
    monkeypatch.setattr(entries, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        contest.submit(folder, entry / "entry.py", team="a")
