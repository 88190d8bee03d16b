import json

from tests.support import kiosk


def test_every_stage_is_timed_and_no_gallery_is_made(site):
    rows = map(json.loads, kiosk("bench", "--people", 20, "--json").stdout.splitlines())
    times = {row["stage"]: row["ms"] for row in rows}
    assert {"Stringface", "DS+ votes", "found face to decision"} <= times.keys()
    assert all(ms > 0 for ms in times.values())
    assert not site.gallery_path.exists()
