import logging

import pytest

from kiosk.core.reasons import Reason
from kiosk.daemon import alarm_command
from kiosk.log.event import Event, Kind


@pytest.mark.parametrize(
    ("command", "complaint"),
    [("/absent", "cannot be started"), ("false", "status 1"), ("sleep 600", "was stopped")],
)
def test_a_bad_alarm_command_is_only_reported(command, complaint, caplog, monkeypatch):
    if command.startswith("sleep"):
        monkeypatch.setattr(alarm_command, "TIMEOUT_S", 0.1)
    with caplog.at_level(logging.ERROR):
        alarm_command.run_alarm_command(command, Event(Kind.ALARM, Reason.TAMPER))
    assert complaint in caplog.text
