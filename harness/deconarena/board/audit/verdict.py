"""From evidence to plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deconarena.board.audit.evidence import Evidence
from deconarena.board.audit.shuffles import FOLD_BY_FOLD
from deconarena.board.audit.subject import Subject
from deconarena.errors import some

LEVEL = 0.05
HOLDS, LEAK, SEEN, TOO_SMALL = "holds", "leak", "seen", "too small"
#: What each verdict means, from the gravest down.
MEANINGS = {
    LEAK: "The method has seen the scored samples, so its score is not evidence.",
    "flattering": "The score on the training samples does not survive on held-out ones.",
    "no signal": "On held-out samples it does no better than with shuffled truth.",
    "behind control": "It tracks the truth, but guessing the training mean scores better.",
    "not specific": "It has signal, but random gene sets do as well.",
    "does not transfer": "It works within a dataset, but not when trained on another.",
    HOLDS: "It passes every test that these data allow.",
    SEEN: "Its signature or model came from this study, so its score here is not evidence.",
    TOO_SMALL: "There are too few donors to tell signal from chance.",
}


@dataclass(frozen=True)
class Judgement:
    """One of `MEANINGS`, and the sentences behind it."""

    verdict: str
    reasons: Sequence[str]


def judge(subject: Subject, found: Evidence) -> Judgement:
    """The verdict on one dataset."""
    if found.leaks and not found.seen:
        return Judgement(LEAK, found.leaks)
    if found.seen or not found.testable:
        verdict = SEEN if found.seen else TOO_SMALL
        return Judgement(verdict, [MEANINGS[verdict], *found.leaks])
    held, shuffled, random, transfer = found.held_out, found.shuffled, found.random, found.transfer
    inflated = all(subject.beats(found.same_samples, end) for end in found.interval)
    failed, reasons = [], []

    def check(passed: bool, verdict: str, good: str, bad: str, figures: str) -> None:
        failed.extend([] if passed else [verdict])
        reasons.append(f"{good if passed else bad} ({figures}).")

    if inflated:
        reasons.append(f"Its {found.same_samples:.3g} on the training samples is inflated.")
    check(
        shuffled.p < LEVEL,
        "flattering" if inflated else "no signal",
        f"Held out, {held:.3g} beats shuffled truth",
        f"Held out, {held:.3g} is within reach of shuffled truth",
        f"p = {shuffled.p:.2g}",
    )
    if shuffled.how == FOLD_BY_FOLD:
        reasons.append("Refitting is slow, so that test is a weak one; --shuffles 199 refits.")
    if not failed and not np.isnan(found.control) and not subject.beats(held, found.control):
        check(False, "behind control", "", "It is behind prior-mean", f"{found.control:.3g}")
    if random is not None and not failed:
        good, bad = "It beats random gene sets", "Random gene sets do as well"
        check(random.held_out.p < LEVEL, "not specific", good, bad, f"p = {random.held_out.p:.2g}")
    if transfer.null is not None:
        check(
            transfer.null.p < LEVEL,
            "does not transfer",
            f"Trained elsewhere, {transfer.score:.3g} beats chance",
            f"Trained elsewhere, {transfer.score:.3g} is within reach of chance",
            f"p = {transfer.null.p:.2g}",
        )
    return Judgement(failed[0] if failed else HOLDS, reasons)


def overall(judgements: dict[str, Judgement], transferred: bool) -> Judgement:
    """The gravest verdict among the datasets that can be judged, and where each was reached."""
    places = {
        verdict: names
        for verdict in MEANINGS
        if (names := [name for name, j in judgements.items() if j.verdict == verdict])
    }
    verdict = next(iter(places))
    reasons = [MEANINGS[verdict]]
    if len(places) > 1:
        each = (f"{word} ({some(names)})" for word, names in places.items())
        reasons.append(f"That is the gravest of: {'; '.join(each)}.")
    if verdict == HOLDS and not transferred:
        reasons.append("It was not tested across studies: add a second one before trusting it.")
    return Judgement(verdict, reasons)
