"""The rig's real daemon, as one door of several."""

import json
import os
import signal
from pathlib import Path

from gallery.store import Store
from tests.kiosk.link.simulation import shared_content
from tests.kiosk.rig.bench import Bench
from tests.support import json_rows, kiosk, until


class Kiosk(Bench):
    def __init__(self, folder, films, name, **settings):
        (folder := folder / name[:4]).mkdir()
        super().__init__(folder, films)
        self.configure(door={"name": name}, **settings)
        (self.folder / "synchronized").touch()
        for socket in ("control.sock", "link.sock"):  # for commands that run in this process
            (self.state / socket).symlink_to(self.folder / "run" / socket)
        self._where = "--state", self.state, "--config", self.folder / "settings.yaml"

    def do(self, *arguments, **options):
        return kiosk(*self._where, *arguments, **options)

    def start_linked(self):
        self.start()
        until((self.folder / "run" / "link.sock").exists)

    def doors(self):
        output = self.do("doors", "--json", status=None).stdout
        return {row["name"]: row for row in map(json.loads, output.splitlines())}

    def sees(self, count):
        return sum(bool(row["in_touch"] and row["state"]) for row in self.doors().values()) == count

    def content(self):
        with Store(self.state / "gallery.db") as store:
            return shared_content(store)

    def people(self):
        return {row["person"]: row["status"] for row in json_rows("list", *self._where)}

    def link_pid(self):
        tasks = Path(f"/proc/{self.daemon.pid}/task").glob("*/children")
        children = (pid for task in tasks for pid in task.read_text().split())
        return next(int(p) for p in children if b"link" in Path(f"/proc/{p}/cmdline").read_bytes())

    def pull_the_plug(self):
        os.kill(self.link_pid(), signal.SIGKILL)
        self.daemon.kill()
        self.daemon.wait()
