import random
from datetime import date

import pytest

from kiosk.core.reasons import Reason
from kiosk.log.event import Event, Kind
from kiosk.log.query import Filter
from kiosk.reports.log.falling_scores import fall, falling_scores
from kiosk.reports.log.incidents import alarms, outages
from kiosk.reports.log.tally import tally
from tests.kiosk.browser import seen_in_browser
from tests.kiosk.log.support import HOSTILE, HOSTILE_SHOWN, at, busy_month, entry, refusal
from tests.support import kiosk

PHONE = """<meta charset="utf-8">
<iframe width="340" height="700" srcdoc="{page}" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  all('details').forEach(each => each.open = true);
  const texts = selector => all(selector).map(each => each.textContent.trim());
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    cell: Math.min(...all('.hours i').map(each => each.getBoundingClientRect().width)),
    fetched: this.contentWindow.performance.getEntriesByType('resource').length,
    tiles: texts('.tiles b'), names: texts('bdi'), sinking: texts('#sinking bdi'),
    days: all('.hours > b').length, markup: all('bdi *, script').length,
  }})"></iframe>"""


def test_the_page_on_a_phone(log, enrol, tmp_path):
    names = ["Ada", "W" * 200, HOSTILE, "</bdi><script>1</script>", "ليلى"]
    events = busy_month([enrol(name) for name in names])
    log.append(*events)
    kiosk("report", tmp_path / "door.html")
    seen = seen_in_browser(PHONE, tmp_path / "door.html", tmp_path)

    kinds = [event.kind for event in events]
    assert seen["tiles"] == [str(kinds.count("granted")), str(kinds.count("denied")), "2", "3"]
    assert (seen["overflow"], seen["fetched"], seen["markup"], seen["days"]) == (0, 0, 0, 30)
    assert seen["cell"] >= 4
    assert set(seen["names"]) == {*names, HOSTILE_SHOWN} - {HOSTILE}
    assert seen["sinking"] == ["Ada"]


def test_an_empty_log_makes_a_private_page(tmp_path):
    kiosk("report", tmp_path / "door.html")
    assert "Nothing was logged" in (tmp_path / "door.html").read_text()
    assert (tmp_path / "door.html").stat().st_mode & 0o077 == 0


def test_a_clock_that_was_years_out_is_flagged(log, tmp_path):
    log.append(entry(time=0, clock_trusted=False), entry(), entry(time=4e9, clock_trusted=False))
    kiosk("report", tmp_path / "door.html")
    page = (tmp_path / "door.html").read_text()
    assert "not trusted for 2 events" in page
    assert len(page) < 30_000


def test_no_file_is_harmed_by_a_failure(site, tmp_path):
    site.events_path.write_bytes(b"rubbish" * 1000)
    (tmp_path / "door.html").write_text("last week")
    assert ".html" in kiosk("report", site.events_path, status=2).stderr
    assert "no folder" in kiosk("report", tmp_path / "no" / "door.html", status=1).stderr
    assert "damaged" in kiosk("report", tmp_path / "door.html", status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last week"]


def test_entries_fall_in_their_local_day_and_hour(log, zone):
    zone("NPT-5:45")
    log.append(*(entry(time=at(f"2026-03-01 18:{minute}Z")) for minute in ("00", "14", "15")))
    log.append(refusal(Reason.EXPIRED, person_id="b2", time=at("2026-03-01 18:15Z")))
    counts = tally(log, Filter(since=at("2026-03-01 18:01Z")))
    assert counts.hours_by_day == {
        date(2026, 3, 1): [0] * 23 + [1],
        date(2026, 3, 2): [1] + [0] * 23,
    }
    assert (counts.refusals_by_reason, counts.members_refused) == (
        {"expired": 1},
        {"expired": {"b2": 1}},
    )


def test_outages_are_paired(log):
    log.append(
        Event(Kind.STARTED, time=0),
        Event(Kind.FAULT, Reason.CAMERA_DARK, time=10),
        Event(Kind.RECOVERED, Reason.CAMERA_DARK, time=15),
        Event(Kind.FAULT, Reason.CAMERA_HUNG, time=20),
        Event(Kind.STOPPED, time=30),
        Event(Kind.STARTED, time=40, replayed=True),
        Event(Kind.STARTED, time=90),
        Event(Kind.STARTED, time=200),
        Event(Kind.FAULT, Reason.CAMERA_MISSING, time=210),
    )
    incidents = outages(log, Filter()).latest
    assert [(each.start.id, each.duration_s, bool(each.end)) for each in incidents] == [
        (9, None, False),
        (8, None, True),
        (5, 60, True),
        (4, 10, True),
        (2, 5, True),
    ]
    assert [each.start.id for each in outages(log, Filter(since=50, until=100)).latest] == [5]


def test_alarms_are_all_counted_and_timed_only_by_one_clock(log):
    log.append(*[Event(Kind.ALARM, Reason.FORCED_OPEN)] * 250)
    for trusted in (True, False):
        log.append(Event(Kind.ALARM, Reason.HELD_OPEN, time=1, clock_trusted=trusted))
        log.append(Event(Kind.ALARM_CLEARED, Reason.HELD_OPEN, time=61))
    found = alarms(log, Filter())
    assert found.count == 252
    assert [each.duration_s for each in found.latest[:3]] == [None, 60, None]


@pytest.mark.parametrize("matcher", ["esm", "ds"])
def test_sinking_scores_are_noticed_until_the_shots_are_renewed(log, matcher):
    log.append(*(entry("a1", **{matcher: 0.5 - step / 200}) for step in range(30)))
    log.append(*(entry("b2", **{matcher: 0.3 + step / 200}) for step in range(30)))
    assert [each.person_id for each in falling_scores(log, ["a1", "b2", "c3"])] == ["a1"]
    log.append(Event(Kind.SHOTS_CHANGED, person_id="a1"))
    assert falling_scores(log, ["a1", "b2"]) == []


def test_a_member_who_no_longer_gets_in_is_noticed(log):
    log.append(entry(), *[refusal(Reason.NOT_CONFIRMED, nearest_id="a1")] * 3)
    assert [each.near_misses for each in falling_scores(log, ["a1"])] == [3]
    log.append(entry())
    assert falling_scores(log, ["a1"]) == []


def test_noisy_but_steady_members_are_left_in_peace():
    rng = random.Random(0)
    scores = [[rng.gauss(0.4, 0.1) for _ in range(40)] for _ in range(1000)]
    assert sum(fall(each[:20], each[20:]) > 0 for each in scores) <= 4
