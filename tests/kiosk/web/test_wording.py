import re

import pytest

from kiosk.core.reasons import Reason
from kiosk.web.app import ROUTES
from kiosk.web.wording import PLACES, reworded, shown

# No page can do these: they need the device itself, or its settings file.
AT_THE_DEVICE = ("kiosk restore", "kiosk test-alert", "journalctl", "link")


@pytest.mark.parametrize("reason", [reason for reason in Reason if "`" in reason.remedy])
def test_no_remedy_sends_staff_to_a_terminal_for_what_a_page_does(reason):
    for command in re.findall("`(.*?)`", reworded(reason.remedy)):
        assert command.startswith(AT_THE_DEVICE) or " " not in command


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Check its cable; run `kiosk doctor`.", "Check its cable; see the Checks page."),
        ("Free some. `kiosk doctor` checks it.", "Free some. The Checks page checks it."),
        ("Add fresh shots with `kiosk enroll --add`.", "Add fresh pictures on their page."),
        ("It is a copy; `kiosk remove` it.", "It is a copy; erase it."),
        ("Shut out. `kiosk access --help` gives the rules.", "Shut out."),
        ("No photo.\n  the photo: blurred", "No photo.\nThe photo: blurred"),
    ],
)
def test_commands_become_pages(message, expected):
    assert reworded(message) == expected


def test_a_command_with_no_page_is_kept_and_text_stays_text():
    assert shown("<b>. Try `kiosk restore`.") == "&lt;b&gt;. Try <code>kiosk restore</code>."


def test_every_place_is_a_page():
    assert all(ROUTES[place.route].method == "GET" for place in PLACES.values())
