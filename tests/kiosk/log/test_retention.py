import pytest

from kiosk.core.settings import LogSettings
from kiosk.log import retention
from kiosk.log.event import Event, Kind
from kiosk.log.retention import DAY_S, prune
from kiosk.log.verify import verify
from tests.kiosk.log.support import entry, refusal, stored

SETTINGS = LogSettings(keep_days=30, max_events=1000)
START = 1.8e9


def tick(log, *, ran_days, clock_day=None):
    trusted_time = None if clock_day is None else START + clock_day * DAY_S
    return sum(prune(log, SETTINGS, ran_s=ran_days * DAY_S, trusted_time=trusted_time))


def run_for_days(log, days, *, trusted=True):
    for day in range(days):
        log.append(entry(f"day{day}."), refusal())
        tick(log, ran_days=1, clock_day=day if trusted else None)


@pytest.mark.parametrize("trusted", [True, False])
def test_old_events_leave_the_file_and_the_rest_verify(log, trusted):
    run_for_days(log, 35, trusted=trusted)
    assert [row.person_id for row in stored(log, kinds=["granted"])] == [
        f"day{day}." for day in range(5, 35)
    ]
    findings = verify(log)
    assert (findings.problems, findings.dropped) == ([], 10)
    assert b"day4." not in log.path.read_bytes()


@pytest.mark.parametrize("clock_day", [None, 3650, -3650])
def test_a_jump_of_years_purges_nothing_recent(log, clock_day):
    run_for_days(log, 20)
    assert [tick(log, ran_days=0, clock_day=clock_day) for _ in range(20)] == [0] * 20


def test_a_trusted_jump_costs_a_tenth_of_a_full_log_at_most(log):
    run_for_days(log, 30)
    assert sum(tick(log, ran_days=0, clock_day=3650) for _ in range(20)) == 3 * 2


def test_the_events_own_times_do_not_count(log):
    log.append(entry(time=0, clock_trusted=False), entry(time=4e9, clock_trusted=False))
    assert tick(log, ran_days=0, clock_day=0) == 0
    assert tick(log, ran_days=31, clock_day=31) == 2


def test_nights_switched_off_count(log):
    log.append(entry())
    dropped = [tick(log, ran_days=0.25, clock_day=day) for day in range(32)]
    assert dropped.index(1) == 30


def test_floods_of_refusals_are_bounded_and_spare_everything_else(log, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 700)
    log.append(entry(), Event(Kind.ENROLLED), Event(Kind.ALARM))
    sizes = []
    for _ in range(5):
        log.append(*[refusal()] * 2000)
        tick(log, ran_days=0)
        sizes.append(log.path.stat().st_size)
    assert [row.kind for row in stored(log)] == ["granted", "enrolled", "alarm"] + ["denied"] * 1000
    assert sizes[-1] < 1.05 * sizes[1]
    assert verify(log).problems == []
