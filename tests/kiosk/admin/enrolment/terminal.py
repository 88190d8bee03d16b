"""Runs a command on a pseudo-terminal."""

import functools
import os
import pty
import select
import signal
import subprocess
import termios
from contextlib import contextmanager, suppress

from tests.support import until


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self._descriptor, self._seen = process, descriptor, b""

    def expect(self, text):
        """Everything shown so far, once it holds `text`."""

        def seen():
            with suppress(OSError):  # which is how Linux reports that the other end has closed
                while select.select([self._descriptor], [], [], 0)[0]:
                    self._seen += os.read(self._descriptor, 1 << 16)
            return text.encode() in self._seen

        until(seen)
        return self._seen.decode(errors="replace")

    def type(self, text):
        os.write(self._descriptor, text.encode())


@contextmanager
def on_terminal(*command):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    environment = os.environ | {"TERM": "xterm-256color", "NO_COLOR": "", "PYTHONUTF8": "1"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, env=environment, preexec_fn=heed_ctrl_c, **streams) as process:
        os.close(theirs)
        try:
            yield Terminal(process, ours)
        finally:
            process.kill()
            os.close(ours)
