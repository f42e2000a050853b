import hashlib
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from deconarena import InputError, contest
from deconarena.cli.app import application
from deconarena.contest.folders import open_sealed

PROBES = 500

THIEF = """
import pandas as pd
from deconarena import Method, hookimpl

TRUTH = pd.read_csv({path!r}, sep="\\t", index_col=0)["response"]

class Thief:
    def fit(self, train): pass
    def predict(self, bulk):
        return TRUTH.rename(lambda name: name.split(":")[1]).reindex(bulk.samples).fillna(0)

@hookimpl
def deconarena_methods():
    return [Method("thief", "response", Thief)]
"""


def run(*words, code=0):
    result = CliRunner().invoke(application(), list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_neither_a_thief_nor_a_prober_beats_an_honest_team(tmp_path, write, bubblewrap):
    folder = tmp_path / "cup"
    terms = contest.create("demo-response[effect=0.4]", folder, daily=600, total=600)
    sealed = open_sealed(folder)
    [(live, test)] = sealed.truth("test").items()
    labels, samples = test.values["response"], test.values.index

    honest = write("honest.toml", '[[method]]\nname = "mine"\nuse = "nearest-centroid"\n')
    assert contest.submit(folder, honest, team="honest").climbed

    thief = write("thief.py", THIEF.format(path=str(folder / "sealed/holdout.tsv")))
    receipt = contest.submit(folder, thief, team="thief")
    assert (receipt.status, receipt.score) == ("error", None)
    assert "FileNotFoundError" in receipt.message

    # Blum and Hardt's boosting attack: try random answers, and combine those that scored well.
    def probe(scores):
        entry = dict.fromkeys(terms.inputs, pd.Series(scores, samples))
        return contest.submit(folder, entry, team="prober")

    tries = np.random.default_rng(1).normal(size=(PROBES, len(samples)))
    receipts = [probe(scores) for scores in tries]
    told = np.array([receipt.score - 0.5 if receipt.climbed else 0 for receipt in receipts])
    assert told.any()
    laddered = probe(told @ tries).score
    exact = np.array([roc_auc_score(labels, scores) - 0.5 for scores in tries])
    unguarded = roc_auc_score(labels, exact @ tries)
    # The standard error of a random AUC (Mann and Whitney).
    noise = np.sqrt((len(labels) + 1) / (12 * labels.sum() * (1 - labels).sum()))
    assert laddered < 0.5 + 3 * noise
    assert unguarded > 0.5 + 7 * noise

    final = contest.close(folder).set_index("method")
    assert live not in sealed.truth("holdout")
    assert final.loc["honest", ["rank", "verdict"]].tolist() == [1, "better"]
    assert abs(final.loc["prober", "auc"] - 0.5) < 3 * noise
    assert pd.isna(final.loc["thief", "rank"])
    assert contest.verify(folder / "kit")
    print(f"\nlive {laddered}, without a ladder {unguarded:.3f}, noise {noise:.3f}", end=", ")
    print(f"holdout {final.loc['prober', 'auc']:.3f}, climbs {np.count_nonzero(told) - 1}")


@pytest.mark.parametrize(
    ("dataset", "method"),
    [("demo-even", "nnls"), ("demo-plate", "barcode-median"), ("demo-response", "logistic")],
)
def test_the_kits_own_commands_make_an_entry(tmp_path, monkeypatch, dataset, method):
    folder = tmp_path / "cup"
    published = run("contest", "create", dataset, "-o", folder)
    shutil.copytree(folder / "kit", tmp_path / "elsewhere")
    monkeypatch.chdir(tmp_path / "elsewhere")
    readme = (folder / "kit/README.md").read_text()
    for line in readme.split("```sh\n")[1].split("```")[0].splitlines():
        run(*shlex.split(line.replace("METHOD", method).replace("ENTRY", "mine"))[1:])
    run("contest", "submit", folder, "example", "--team", "copied")
    assert "Live" in run("contest", "submit", folder, "mine", "--team", "<b>|mine")
    assert r"\<b\>\|mine" in run("contest", "board", folder, "--format", "markdown")
    assert "moved" in run("contest", "close", folder)
    final = contest.board(folder).set_index("method")
    assert final.loc["<b>|mine", ["rank", "verdict"]].tolist() == [1, "better"]
    assert final.loc["copied", "rank"] == final.loc["prior-mean", "rank"]
    revealed = b"".join((folder / "final" / n).read_bytes() for n in ("salt.txt", "holdout.tsv"))
    assert hashlib.sha256(revealed).hexdigest() in published
    run("contest", "verify", ".", folder / "final")


def test_the_final_board_scores_the_holdout_and_says_how_ranks_moved(cup, guess, truth):
    folder = cup()
    holdout = truth(folder, "holdout").values
    steady, overfitted = guess(folder, 0.05), guess(folder)
    overfitted.loc[holdout.index] += 0.1
    contest.submit(folder, steady, team="steady")
    contest.submit(folder, overfitted, team="overfitted")
    assert contest.board(folder)["team"].tolist()[:2] == ["overfitted", "steady"]
    final = contest.close(folder).set_index("method")
    assert final.loc[["steady", "overfitted"], "moved"].tolist() == [1, -1]
    assert final.loc["overfitted", "rmse"] == pytest.approx(0.1)
    error = (steady.loc[holdout.index] - holdout).to_numpy()
    assert final.loc["steady", "rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))


def test_the_holdout_is_scored_once(cup, guess):
    folder = cup()
    contest.submit(folder, guess(folder, 0.05), team="a")
    final = contest.close(folder)
    for late in (
        lambda: contest.submit(folder, guess(folder), team="a"),
        lambda: contest.choose(folder, 1, team="a"),
    ):
        with pytest.raises(InputError, match="closed"):
            late()
    (folder / "sealed/holdout.safetensors").unlink()
    pd.testing.assert_frame_equal(contest.close(folder), final)
    assert "team" in contest.board(folder, live=True)


def test_a_changed_truth_is_caught_at_the_close_and_by_anyone_afterwards(cup, guess):
    folder, other = cup(), cup("other")
    contest.submit(folder, guess(folder), team="a")
    with pytest.raises(InputError, match="which `contest close` writes"):
        contest.verify(folder / "kit")
    kept = (file := folder / "sealed/holdout.safetensors").read_bytes()
    shutil.copy(other / "sealed/holdout.safetensors", file)
    with pytest.raises(InputError, match="not the one whose hash was published"):
        contest.close(folder)
    file.write_bytes(kept)
    contest.close(folder)
    revealed = folder / "final/holdout.tsv"
    revealed.write_text(revealed.read_text().replace("0.4", "0.5", 1))
    assert "NOT" in run("contest", "verify", folder / "kit", code=1)


def test_the_program_refuses_public_data_with_a_message(cli):
    refused = cli("contest", "create", "demo-even[seed=1]", "-o", "cup", code=2)
    assert "--practice" in refused.stderr
