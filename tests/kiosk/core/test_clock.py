from datetime import datetime

import pytest

from kiosk.core.clock import Standing, TrustedClock
from kiosk.core.settings import AccessSettings
from tests.gallery.support import full_disk
from tests.kiosk.entry.support import DAY_S, FakeSystem

YEAR_S = 365 * DAY_S


@pytest.fixture
def system():
    return FakeSystem()


@pytest.fixture
def start(tmp_path, system):
    def start(**settings):
        clock = TrustedClock(tmp_path, AccessSettings(**settings), system)
        clock.remember()
        return clock

    return start


def test_time_is_trusted_from_synchronisation_until_the_next_boot(system, start):
    assert start().now() is None
    system.synchronise()
    assert start().now() == datetime(2030, 3, 4, 12)
    system.wait(40 * DAY_S)  # with the network gone
    assert start().trusted()
    system.reboot()
    assert start().standing() is Standing.UNCHECKED


def test_a_confirmation_reaches_a_running_clock(start):
    running = start()
    start().confirm()
    assert running.trusted()


def test_a_false_jump_forward_is_neither_trusted_nor_remembered(system, start):
    system.synchronise()
    clock = start()
    system.wall += 5 * YEAR_S
    clock.remember()
    assert clock.standing() is Standing.JUMPED
    system.wall -= 5 * YEAR_S
    assert start().now() == clock.now() == datetime(2030, 3, 4, 12)


def test_a_stale_marker_vouches_for_nothing(system, start):
    system.synchronise()
    system.wall += YEAR_S
    assert not start().trusted()


def test_a_clock_set_back_is_not_trusted_even_if_a_server_agrees(system, start):
    system.synchronise()
    start()
    system.reboot()
    system.wall -= 3600
    system.synchronise()
    assert start().standing() is Standing.SET_BACK


def test_a_small_step_back_does_not_return_to_yesterday(system, start):
    system.wait(12 * 3600 + 30)
    system.synchronise()
    clock = start()
    system.wall -= 60
    assert clock.now().day == 5


def test_an_administrator_can_undo_a_server_that_was_wrong(system, start):
    system.wall += 5 * YEAR_S
    system.synchronise()
    running = start()
    system.wall -= 5 * YEAR_S
    assert running.standing() is Standing.SET_BACK
    start().confirm()
    assert running.now() == datetime(2030, 3, 4, 12)


@pytest.mark.parametrize(("off_s", "trusted"), [(DAY_S, True), (YEAR_S, False), (-DAY_S, False)])
def test_a_battery_clock_carries_trust_over_a_plausible_restart(system, start, off_s, trusted):
    start(battery_clock=True).confirm()
    system.reboot()
    system.wall += off_s
    system.battery_s = system.wall_s
    assert start(battery_clock=True).trusted() is trusted


def test_a_flat_battery_is_not_trusted(system, start):
    system.wall = 60.0
    assert not start(battery_clock=True).trusted()


@pytest.mark.parametrize("battery", ["23\n", "", None])
def test_the_time_saved_before_a_power_cut_is_not_taken_for_the_batterys(
    system, start, battery, tmp_path, monkeypatch
):
    reading = tmp_path / "since_epoch"
    monkeypatch.setattr("kiosk.core.clock._BATTERY_CLOCK", reading)
    start(battery_clock=True).confirm()
    system.reboot()
    system.wall += 45
    if battery is not None:
        reading.write_text(battery)
    assert start(battery_clock=True).standing() is Standing.UNCHECKED
    reading.write_text(f"{system.wall:.0f}\n")
    assert start(battery_clock=True).trusted()


def test_the_earliest_time_counts_all_running_since_the_last_trusted_one(system, start):
    assert start().earliest() is None
    start().confirm()
    for _ in range(2):
        system.reboot()
        system.wall -= YEAR_S
        clock = start()
        system.wait(10 * DAY_S - system.uptime)
        clock.remember()
    assert start().now() is None
    assert start().earliest() == clock.earliest() == datetime(2030, 3, 24, 12)


def test_a_full_disk_or_damaged_memory_does_not_stop_synchronisation(system, start, tmp_path):
    (tmp_path / "clock.json").write_bytes(b"\xff{")
    system.synchronise()
    with full_disk():
        assert start().trusted()


def test_the_real_system_can_be_confirmed(tmp_path):
    TrustedClock(tmp_path, AccessSettings()).confirm()
    assert TrustedClock(tmp_path, AccessSettings()).trusted()
