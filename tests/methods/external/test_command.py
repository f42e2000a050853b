"""Any program as a method."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deconarena
from deconarena import Cohort, InputError, Model, Training, Truth, UnmetNeedError, build
from deconarena.contract.registry import Registry
from deconarena.errors import InvalidPredictionError
from deconarena.expression.cells import read_reference
from deconarena.tasks.dpeak.plate import Plate
from deconarena_methods.external.command import filled

EXAMPLES = Path(__file__).parents[3] / "examples/wrappers"


def shell(script, *words):
    """The TOML line of a shell script, which gets the words as $1, $2 and so on."""
    return f"command = ['sh', '-c', '''{script}''', 'sh', {', '.join(map(repr, words))}]\n"


#: Gives every sample 0.25 of `type1` and 0.75 of `own.name`, samples in columns.
FIXED = r"""head -1 "$1" | awk '{ print; for (t = 1; t < 3; t++) {
printf t == 1 ? "type1" : "own.name"; for (i = 1; i < NF; i++) printf "\t%s", t / 2 - 0.25; print "" } }' > "$2"
"""  # noqa: E501


def test_names_come_back_unchanged(mixed):
    training, bulk, truth = mixed
    with Registry([EXAMPLES / "methods.toml"]).active():
        found = build("least-squares[ridge=0]").fit(training).predict(bulk).values
    pd.testing.assert_frame_equal(found, truth, check_like=True)


def test_a_program_sees_only_safe_ids_and_the_files_that_it_names(mixed, declared, tmp_path):
    words = ("{input}", "{output}", "{labels}", "{donors}", "{reference}")
    model = declared(shell(f"cp -r . {tmp_path}/seen; {FIXED}", *words))
    model.fit(mixed[0]).predict(mixed[1])
    files = {p.name: p.read_text() for p in (tmp_path / "seen").rglob("*") if p.is_file()}
    assert files.keys() == {
        *("input.tsv", "labels.tsv", "donors.tsv", "matrix.mtx", "genes.tsv", "barcodes.tsv")
    }
    assert files["input.tsv"].startswith("gene\tsample1\tsample2\t")
    assert not any(name in "".join(files.values()) for name in ("naïve", "Mrs A", "touch"))
    cells = read_reference(tmp_path / "seen/reference", labels=str(tmp_path / "seen/labels.tsv"))
    assert (cells.counts != mixed[0].references[0].counts).nnz == 0


def test_own_names_are_renamed_and_added_up(mixed, declared):
    lines = shell(FIXED, "{input}", "{output}") + 'rename = { type1 = "T", "own.name" = "T" }'
    assert (declared(lines).fit(Training()).predict(mixed[1]).values["T"] == 1).all()


def test_no_shell_reads_the_words(mixed, declared, tmp_path):
    word = f"$(touch {tmp_path}/hacked); {{{{input}}}} *"
    model = declared(shell('echo "$1" >&2; exit 3', word)).fit(Training())
    with pytest.raises(InputError, match=r"sh failed with exit code 3:\n\$\(touch .*; \{input} \*"):
        model.predict(mixed[1])
    assert not (tmp_path / "hacked").exists()


@given(st.text())
def test_a_setting_is_filled_in_as_it_is(text):
    assert filled("--a={a}", {"a": text}) == f"--a={text}"


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ("echo done", InputError, "did not write output.tsv:\ndone"),
        ("kill -SEGV $$", InputError, "ended by a signal"),
        ("seq 999999 >&2; echo the cause >&2; exit 1", InputError, "(?s)^.{,1600}the cause$"),
        ("echo needs a licence. >&2; exit 77", UnmetNeedError, "needs a licence. Buy one"),
        (r'printf "id\tT\nx\t1\n" > "$1"', InvalidPredictionError, "the 5 sample ids"),
        (': > "$1"', InvalidPredictionError, "the program's output.tsv"),
    ],
)
def test_a_failure_says_what_happened(mixed, declared, script, error, message):
    model = declared(shell(script, "{output}") + 'install = "Buy one"').fit(Training())
    with pytest.raises(error, match=message):
        model.predict(mixed[1])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('command = "sh run.sh"', "a list of words"),
        ('comand = ["sh"]', "expected command"),
        ('command = ["sh", "{inptu}"]', 'Did you mean "input"'),
        ('command = ["sh"]\nunits = "tpm"', 'unknown key "units"'),
        ('command = ["sh"]\nfiles = ["absent.txt"]', "absent.txt does not exist"),
        ('command = ["absent-tool"]\ninstall = "pip install it"', "absent-tool. pip install it"),
        ('command = ["sh", "{profiles}"]', "needs a single-cell reference"),
    ],
)
def test_a_wrong_table_is_explained(declared, lines, message):
    with pytest.raises(InputError, match=message):
        declared(lines).fit(Training())


def test_a_plain_word_is_not_taken_for_a_folder(declared, write):
    write("train/x", "")
    words = declared('command = ["tool", "train", "train/", "."]').instance.command
    assert [words[1], Path(words[2]).is_absolute(), words[3]] == ["train", True, "."]


def test_a_model_file_cannot_choose_what_runs(mixed, declared, tmp_path):
    model = declared(shell(FIXED, "{input}", "{output}", "{k}") + "k = 1").fit(Training())
    honest = model.instance.state()
    model.instance.state = lambda: honest | {"command": ["false"]}
    model.save(tmp_path / "state")
    with Registry([tmp_path / "mine.toml"]).active():
        assert Model.load(tmp_path / "state").predict(mixed[1]).values.shape == (5, 2)
        for settings in ({"command": ["false"]}, {"command": "false"}, {"k": "../evil.py"}):
            model.settings = settings
            model.save(tmp_path / "settings")
            with pytest.raises(InputError, match="only numbers, switches and plain words"):
                Model.load(tmp_path / "settings")
    with pytest.raises(InputError, match='unknown method "command"'):
        build("command[command=false]")


def test_an_edited_script_or_helper_is_run_again(write, tmp_path):
    write("fixed.sh", FIXED)
    script = write("run.sh", '. "$(dirname "$0")/fixed.sh"\n')
    table = 'name = "mine"\ncommand = ["sh", "run.sh", "{input}", "{output}", "{types}"]'
    plugin = write("mine.toml", f"[[method]]\n{table}")

    def cached():
        deconarena.run(
            methods=["mine"], datasets=["demo-even"], plugins=[plugin], out=tmp_path / "run", jobs=1
        )
        job = pd.read_parquet(tmp_path / "run/jobs.parquet").set_index("method").loc["mine"]
        assert job["status"] == "ok"
        return job["cached"]

    assert not cached()
    write("unrelated.sh", "")
    assert cached()
    write("fixed.sh", FIXED + "# edited")
    assert not cached()
    script.write_text(script.read_text() + "# edited")
    assert not cached()


def test_a_response_program_gets_the_training_labels(mixed, declared):
    bulk = mixed[1]
    truth = Truth(pd.DataFrame({"response": [1.0, 0, 0, 1, 1]}, bulk.samples))
    lines = 'task = "response"\n' + shell('sed s/train/sample/ "$1" > "$2"', "{truth}", "{output}")
    found = declared(lines).fit(Training([Cohort(bulk, truth)])).predict(bulk).values
    pd.testing.assert_frame_equal(found, truth.values)


# Gives each barcode's brightest bead to its high gene and the dimmest to its low gene.
CONTEST_ENTRY = """
    import pathlib, sys
    flags, (wells, out, subdir, name) = sys.argv[1::2], sys.argv[2::2]
    assert flags == ["--dspath", "--out", "--create_subdir", "--plate"] and subdir == "0"
    columns = {}
    for file in pathlib.Path(wells).iterdir():
        beads = [tuple(map(int, line.split())) for line in file.read_text().splitlines()[1:]]
        of = {code: [fi for barcode, fi in beads if barcode == code] for code in (11, 12, 13, 14)}
        picks = [max(of[11]), *(pick(of[code]) for code in (12, 13, 14) for pick in (max, min))]
        columns[file.stem[len(name) + 1 :]] = picks
    rows = [[900 + row, *(values[row] for values in columns.values())] for row in range(1, 7)]
    lines = [["#1.3"], [6, len(columns), 0, 0], ["id", *columns], *rows]
    text = "".join("\\t".join(map(str, line)) + "\\n" for line in lines)
    pathlib.Path(out, name + ".gct").write_text(text)
"""


@pytest.mark.parametrize("barcodes", [[13, 14], [40, 50]])
def test_a_contest_program_with_its_own_map_runs_on_any_plate(declared, write, barcodes):
    write("entry.py", CONTEST_ENTRY)
    rows = [f"{11 + (n + 1) // 2}\t{900 + n}\t{int(n % 2 or not n)}\n" for n in range(7)]
    write("map.txt", "barcode_id\tgene_id\thigh_prop\n" + "".join(rows))
    beads = np.arange(100, 12100, 100, np.int32)
    high, low = pd.Index(["a", "b"]), pd.Index(["c", "d"])
    plate = Plate(pd.Index(["x 1", "x 2"]), np.array(barcodes), high, low, beads, np.arange(5) * 30)
    model = declared('use = "dpeak-contest"\ncommand = ["{python}", "entry.py"]\nmap = "map.txt"')
    found = model.fit(Training()).predict(plate).values
    pd.testing.assert_frame_equal(
        found, plate.frame(beads[29::30], beads[::30]) * 1.0, check_like=True
    )


def test_a_saved_model_needs_no_training_files(mixed, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "mine")
    with Registry([tmp_path / "mine/methods.toml"]).active():
        build("least-squares[ridge=0]").fit(mixed[0]).save(tmp_path / "model")
        found = Model.load(tmp_path / "model").predict(mixed[1]).values
    pd.testing.assert_frame_equal(found, mixed[2], check_like=True)
