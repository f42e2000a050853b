import multiprocessing
import os
import signal
import warnings
from datetime import timedelta

import h5py
import numpy as np
import pytest

from deconarena import InputError, contest
from deconarena.contest import submitting, terms


def in_child(function):
    """Start `function` in a fork of this process."""
    child = multiprocessing.get_context("fork").Process(target=function)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
    return child


def test_only_a_clear_improvement_moves_the_live_score(cup, guess):
    folder = cup()
    first = contest.submit(folder, guess(folder, 0.1), team="a")
    assert first.score == pytest.approx(0.1, rel=0.2)
    assert first.score == round(first.score, 4)
    # Better in every sample, so that it passes any paired test; but by next to nothing.
    slightly = contest.submit(folder, guess(folder, 0.099), team="a")
    worse = contest.submit(folder, guess(folder, 0.2), team="a")
    assert [(r.climbed, r.score) for r in (slightly, worse)] == [(False, first.score)] * 2
    clearly = contest.submit(folder, guess(folder, 0.05), team="a")
    assert clearly.climbed
    assert clearly.score == pytest.approx(first.score / 2, rel=0.01)


def test_the_live_board_owes_nothing_to_the_holdout(cup, guess, truth):
    folder = cup()
    plain, spoiled = guess(folder, 0.05), guess(folder, 0.05)
    spoiled.loc[truth(folder, "holdout").values.index] = 1.0
    scores = [contest.submit(folder, e, team=t).score for t, e in (("a", plain), ("b", spoiled))]
    assert scores[0] == scores[1]


def test_the_holdout_scores_the_last_valid_entry_unless_another_is_chosen(cup, guess):
    folder = cup()
    for team in "ab":
        for noise in (0.01, 0.2):
            contest.submit(folder, guess(folder, noise), team=team)
    contest.choose(folder, 1, team="b")
    for team, number in (("b", 3), ("nobody", None)):
        with pytest.raises(InputError, match="no valid entry"):
            contest.choose(folder, number, team=team)
    final = contest.close(folder).set_index("method").loc[["a", "b"]]
    assert final["entry"].tolist() == [2, 1]
    assert final["rmse"].tolist() == pytest.approx([0.2, 0.01], rel=0.3)


def test_quotas_and_the_deadline_hold(cup, guess, monkeypatch):
    start = terms.now()
    folder = cup(daily=2, total=3, deadline=start + timedelta(days=5))
    entry = guess(folder)
    assert contest.validate(folder / "kit", entry).status == "ok"
    assert contest.submit(folder, entry, team="The Team").left_today == 1
    assert contest.submit(folder, entry, team=" the  TEAM").left_today == 0
    with pytest.raises(InputError, match="2 entries in 24 hours"):
        contest.submit(folder, entry, team="the team")
    with pytest.raises(InputError, match="--early"):
        contest.close(folder)
    monkeypatch.setattr(terms, "now", lambda: start + timedelta(days=2))
    assert contest.submit(folder, entry, team="the team").left == 0
    with pytest.raises(InputError, match="quota of 3"):
        contest.submit(folder, entry, team="the team")
    monkeypatch.setattr(terms, "now", lambda: start + timedelta(days=6))
    with pytest.raises(InputError, match="the deadline was"):
        contest.submit(folder, entry, team="another")
    assert contest.close(folder)["method"].iloc[0] == "The Team"


def test_a_deadline_is_in_utc_and_a_date_is_its_whole_day():
    assert terms.moment("2030-01-31").isoformat() == "2030-01-31T23:59:59+00:00"
    assert terms.moment("2030-01-31 17:00") == terms.moment("2030-01-31T18:00+01:00")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda frame: frame.iloc[1:], "one row for each of the 48 samples"),
        (lambda frame: frame.T, "transposed"),
        (lambda frame: frame.drop(columns="C"), "lacks C"),
        (lambda frame: frame.mask(frame > 0.6), "NaN"),
        (lambda frame: frame * 1e300, "beyond"),
    ],
)
def test_a_bad_prediction_is_explained_and_costs_nothing(cup, guess, tmp_path, spoil, words):
    folder = cup(total=1)
    spoil(guess(folder)).to_csv(file := tmp_path / "mine.csv")
    with pytest.raises(InputError, match=f"mine.csv.*{words}"):
        contest.validate(folder / "kit", file)
    with pytest.raises(InputError, match=words):
        contest.submit(folder, file, team="a")
    assert contest.submit(folder, guess(folder), team="a").number == 1


def test_a_file_that_points_to_another_is_refused(cup, guess, tmp_path):
    folder = cup()
    guess(folder).to_csv(tmp_path / "answers.csv")
    (tmp_path / "entry").mkdir()
    (link := tmp_path / "entry/set1.csv").symlink_to(tmp_path / "answers.csv")
    for entry in (link, link.parent):
        with pytest.raises(InputError, match="is a link"):
            contest.submit(folder, entry, team="a")
    with h5py.File(disguised := tmp_path / "set1.tsv", "w") as file:
        file["X"] = h5py.ExternalLink(tmp_path / "answers.h5", "X")
    with pytest.raises(InputError, match="never as HDF5"):
        contest.submit(folder, disguised, team="a")


def test_a_teams_name_is_only_text(cup, guess, tmp_path):
    folder = cup()
    contest.submit(folder, guess(folder), team="../../out")
    assert [path.name for path in tmp_path.iterdir()] == ["cup"]
    assert sorted(path.name for path in folder.iterdir()) == ["kit", "sealed"]
    for name in ("", "x" * 61, "\x1b[2J", "Prior-Mean"):
        with pytest.raises(InputError, match="name"):
            contest.submit(folder, guess(folder), team=name)


def test_concurrent_submissions_are_all_kept_and_none_passes_the_quota(cup, guess):
    folder = cup(total=5)

    def enter(team, seed):
        try:
            contest.submit(folder, guess(folder, 0.1, seed), team=team)
        except InputError:
            os._exit(2)

    teams = "aaaaaaabbb"
    children = [in_child(lambda t=team, s=seed: enter(t, s)) for seed, team in enumerate(teams)]
    for child in children:
        child.join()
    assert sorted(child.exitcode for child in children) == [0] * 8 + [2] * 2
    live = contest.board(folder).set_index("team").loc[["a", "b"]]
    assert live["entries"].tolist() == [5, 3]
    assert np.isfinite(live["rmse"]).all()
    assert len(list((folder / "sealed/entries").iterdir())) == 8


def test_a_killed_submission_is_scored_by_the_next_one_or_at_the_close(cup, guess):
    folder = cup()

    def killed(team):
        submitting.mark = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        contest.submit(folder, guess(folder, 0.01), team=team)

    for team in "ab":
        (child := in_child(lambda team=team: killed(team))).join()
        assert child.exitcode == -signal.SIGKILL
    assert contest.board(folder).set_index("team").loc[["a", "b"], "rmse"].isna().all()
    receipt = contest.submit(folder, guess(folder, 0.2), team="a")
    assert (receipt.number, receipt.climbed) == (2, False)
    assert receipt.score == pytest.approx(0.01, rel=0.3)
    assert contest.close(folder)["method"].iloc[0] == "b"
