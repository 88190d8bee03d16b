import time

import evdev
import pytest

from kiosk.core.settings import KeypadSettings
from kiosk.hardware.readers.keypad import Keypads
from kiosk.hardware.readers.keys import KeyBuffer, Keyed
from tests.kiosk.entry.support import UsbPort
from tests.support import until

PIN_ONLY = ("pin",)


@pytest.fixture
def port(monkeypatch):
    port = UsbPort()
    monkeypatch.setattr(evdev, "InputDevice", port.open)
    return port


def typed(keys, buffer=None, now_s=0.0):
    """A key written `+NAME` stays down."""
    buffer, results = buffer or KeyBuffer(PIN_ONLY), []
    for key in keys.split():
        results.append(buffer.key(f"KEY_{key.lstrip('+')}", True, now_s))
        if key[0] != "+":
            results.append(buffer.key(f"KEY_{key}", False, now_s))
    return [keyed.secret for keyed in results if keyed]


@pytest.mark.parametrize(
    "keys",
    [
        "4 8 ENTER ENTER",
        "NUMLOCK KP4 NUMLOCK KP8 KPENTER",
        "NUMERIC_4 NUMERIC_8 NUMERIC_POUND",
        "4 7 BACKSPACE 8 ENTER",
        "1 KPASTERISK 2 ESC 4 8 ENTER",
        "1 +LEFTSHIFT 8 LEFTSHIFT 4 8 +LEFTSHIFT 3",
        "SEMICOLON 4 SPACE 8 +LEFTSHIFT SLASH ENTER",
    ],
)
def test_the_ways_keypads_send_the_same_entry(keys):
    assert typed(keys) == ["48"]


def test_half_a_pin_is_not_left_for_the_next_person():
    buffer = KeyBuffer(PIN_ONLY)
    typed("4 8", buffer)
    assert buffer.pause(10.0) is None
    assert typed("1 ENTER", buffer, 11.0) == ["1"]


def test_a_stuck_key_takes_no_memory_and_a_secret_is_never_shown():
    assert len(typed("4 " * 1000 + "ENTER")[0]) == 65
    assert "481516" not in repr(Keyed("481516", PIN_ONLY))


def test_keys_are_grabbed_and_repeats_ignored(port):
    entries = []
    with Keypads(KeypadSettings(pin_device="usb", card_device="usb"), entries.append, print):
        until(lambda: port.grabbed)
        port.press("KP4", "KP8", "KPENTER", repeats=2)
        until(lambda: entries)
    assert entries == [Keyed("48", ("pin", "card"))]
    assert port.reached_console == []
    assert not port.grabbed


def test_a_reader_that_sends_no_enter_still_delivers(port):
    entries = []
    with Keypads(KeypadSettings(card_device="usb"), entries.append, print):
        until(lambda: port.grabbed)
        port.press(*"04A3")
        until(lambda: entries)
    assert entries == [Keyed("04A3", ("card",))]


def test_a_device_that_is_unplugged_or_held_is_logged_once_and_recovers(port):
    entries, events = [], []
    with Keypads(KeypadSettings(pin_device="usb"), entries.append, events.append) as keypads:
        until(lambda: port.grabbed)
        port.press("9")
        port.unplug()
        until(lambda: keypads.problem == "keypad_missing")
        port.held_elsewhere = port.plugged = True
        time.sleep(0.5)
        port.held_elsewhere = False
        until(lambda: keypads.problem is None)
        port.press("1", "ENTER")
        until(lambda: entries)
    assert [event.kind for event in events] == ["fault", "recovered"]
    assert entries == [Keyed("1", PIN_ONLY)]


def test_real_evdev_refuses_a_path_that_is_no_keypad(tmp_path):
    (tmp_path / "file").touch()
    events = []
    with Keypads(KeypadSettings(pin_device=str(tmp_path / "file")), print, events.append):
        until(lambda: events)
    assert events[0].reason == "keypad_missing"
