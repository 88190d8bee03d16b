"""Real prints and real turned heads, through the door's own watcher."""

import pytest

from benchmarks.liveness.__main__ import Tally, trial_of, watch
from benchmarks.liveness.people import Sets


@pytest.fixture(scope="module")
def tally_of(shared_faces, finder):
    sets = Sets(shared_faces, finder, tuning=True)

    def play(kind, indices):
        tally = Tally()
        for index in indices:
            tally.add(watch(trial_of(kind, sets, index), [finder])[0])
        return tally

    return play


def test_filmed_prints_are_recognised_but_not_admitted(tally_of):
    tally = tally_of("filmed-print", [1, 7, 21, 25, 31])
    assert (tally.recognised, tally.admitted) == (5, [])


def test_turns_between_real_photographs_are_admitted(tally_of):
    assert tally_of("interpolated-turn", [0, 1, 2]).admitted == [0, 1, 2]
