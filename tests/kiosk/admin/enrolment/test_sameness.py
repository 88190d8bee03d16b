import math

import numpy as np
import pytest

from kiosk.admin.enrolment import sameness
from kiosk.admin.enrolment.new_shot import NewShot
from kiosk.admin.enrolment.request import Refused


def outcome(monkeypatch, people, *, within, between, in_bulk, lucky_pair=None, proof=0.0):
    """The labels kept of shots of `people`, a letter a shot, or None for a refusal."""
    letters = np.array(list(people))
    logs = np.log(np.where(letters[:, None] == letters, within, between))
    if lucky_pair:
        logs[0, -1] = logs[-1, 0] = math.log(lucky_pair)
    np.fill_diagonal(logs, np.nan)
    monkeypatch.setattr(sameness, "_log_likenesses", lambda _: logs)
    monkeypatch.setattr(
        sameness, "_are_proved_one", lambda a, b: a[0].label == b[0].label or between >= proof
    )
    samples = [NewShot(letter, None, None, 0, 0, None) for letter in people]
    try:
        kept, notes = sameness.one_person(samples, in_bulk=in_bulk)
    except Refused:
        return None
    assert len(kept) + len(notes) == len(people)
    return "".join(sample.label for sample in kept)


@pytest.mark.parametrize(
    ("people", "within", "between", "alone", "in_bulk"),
    [
        ("a", 0.6, 0.6, "a", "a"),
        ("aabb", 0.6, 0.3, "aabb", "aabb"),
        ("baaa", 0.3, 0.15, "aaa", "aaa"),
        ("baaa", 0.6, 0.15, None, "aaa"),
        ("baaa", 0.9, 0.18, "aaa", "aaa"),
        ("ab", 0.6, 0.18, None, "a"),
        ("ab", 0.6, 0.1, None, None),
        ("aaabbb", 0.6, 0.15, None, None),
    ],
)
def test_doubt_costs_a_shot_and_certainty_the_enrolment(
    monkeypatch, people, within, between, alone, in_bulk
):
    likeness = {"within": within, "between": between}
    assert outcome(monkeypatch, people, **likeness, in_bulk=False) == alone
    assert outcome(monkeypatch, people, **likeness, in_bulk=True) == in_bulk


def test_one_lucky_pair_does_not_join_two_people(monkeypatch):
    likeness = {"within": 0.6, "between": 0.13, "lucky_pair": 0.4}
    assert outcome(monkeypatch, "aaabbb", **likeness, in_bulk=True) is None


@pytest.mark.parametrize(("people", "kept"), [("ab", "a"), ("abbb", "bbb"), ("abcab", "aa")])
def test_in_bulk_no_objection_is_not_enough(monkeypatch, people, kept):
    likeness = {"within": 0.6, "between": 0.3, "proof": 0.36}
    assert outcome(monkeypatch, people, **likeness, in_bulk=False) == people
    assert outcome(monkeypatch, people, **likeness, in_bulk=True) == kept
