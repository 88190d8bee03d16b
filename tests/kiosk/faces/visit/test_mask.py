import pytest

from kiosk.faces.visit.mask import Area, mask_path, read_mask
from tests.kiosk.faces.finding.doorway import held, place, portrait
from tests.kiosk.faces.visit.test_identify import folder_of
from tests.support import json_rows, kiosk


def test_areas_are_added_listed_logged_and_cleared(site):
    kiosk("mask", "70,0,100,40")
    assert kiosk("mask", "0%, 50%, 12.5%, 100%").stdout == "70,0,100,40\n0,50,12.5,100\n"
    assert read_mask(site.state_dir) == [Area(0.7, 0, 1, 0.4), Area(0, 0.5, 0.125, 1)]
    assert kiosk("mask", "--clear").stdout == "Nothing is masked.\n"
    assert [row["event"] for row in json_rows("log")] == ["mask_changed"] * 3


@pytest.mark.parametrize("area", ["1,2,3", "50,0,40,10", "0,0,640,480", "nan,0,10,10", "left"])
def test_a_bad_area_is_refused_and_changes_nothing(site, area):
    kiosk("mask", "0,0,10,10")
    assert kiosk("mask", "--clear", area, status=None).exit_code in (1, 2)
    assert read_mask(site.state_dir) == [Area(0, 0, 0.1, 0.1)]


def test_a_damaged_mask_hides_nothing(site):
    mask_path(site.state_dir).write_bytes(b"[[0, 0, \xff")
    assert read_mask(site.state_dir) == []


def test_the_daemon_heeds_the_mask(tmp_path):
    folder = folder_of(tmp_path / "frames", held(place(portrait("s5")), 1))
    for mask, decisions in (["0,0,100,100"], 0), (["--clear"], 1):
        kiosk("mask", *mask)
        kiosk("run", "--source", folder)
        assert sum(row["event"] == "denied" for row in json_rows("log")) == decisions
