"""Runs the owner's command for an alarm, with the event as JSON on its stdin."""

import logging
import os
import shlex
import signal
import subprocess
from contextlib import suppress
from datetime import datetime

from kiosk.core.text import json_line
from kiosk.log.event import Event

TIMEOUT_S = 30.0
BACKLOG = 20

logger = logging.getLogger(__name__)


def run_alarm_command(command: str, event: Event) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
    try:
        process = subprocess.Popen(
            shlex.split(command), stdin=subprocess.PIPE, env=environment, start_new_session=True
        )
    except OSError as error:
        logger.error("door.alarm_command cannot be started: %s", error.strerror)
        return
    with process:
        try:
            process.communicate(_describe(event).encode(), TIMEOUT_S)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            logger.error("door.alarm_command was stopped after %g s", TIMEOUT_S)
    if process.returncode > 0:
        logger.error("door.alarm_command failed with status %d", process.returncode)


def _describe(event: Event) -> str:
    row = {
        "time": datetime.fromtimestamp(event.time).astimezone().isoformat(timespec="seconds"),
        "event": event.kind,
        "reason": event.reason,
        "words": event.reason.words if event.reason else None,
        "person_id": event.person_id or event.nearest_id,
    }
    return json_line(row) + "\n"
