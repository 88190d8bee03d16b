import math

import pytest

from kiosk.hardware.door import signals
from kiosk.hardware.door.pins import Output
from kiosk.hardware.door.signals import Signals


def showing(*shown):
    board = Signals()
    for signal in shown:
        board.show(signal.layer, signal, 0)
    return board


def test_a_signal_ends_by_itself():
    board = showing(signals.REFUSED)
    assert board.level(Output.RED, 1) == (True, 1.5)
    assert board.level(Output.RED, 1.5) == (False, math.inf)


def test_what_lies_beneath_shows_again_afterwards():
    board = showing(signals.LOCKDOWN, signals.ASK_TURN)
    assert [board.level(Output.RED, now_s)[0] for now_s in (0.1, 0.3, 60)] == [False, True, True]


@pytest.mark.parametrize("signal", [signals.ASK_TURN, signals.ENROL_TURN])
def test_green_and_red_take_turns_to_ask_for_a_turn(signal):
    board = showing(signal)
    for now_s in (0.1, 0.3, 0.6, 2.9):
        assert board.level(Output.GREEN, now_s)[0] != board.level(Output.RED, now_s)[0]


def test_a_repeating_cue_beeps_only_once_but_an_alarm_goes_on():
    assert showing(signals.ENROL_LOOK).level(Output.BUZZER, 100) == (False, math.inf)
    assert showing(signals.ENROL_LOOK).level(Output.GREEN, 100.2)[0]
    assert showing(signals.ALARM).level(Output.BUZZER, 600.1)[0]
