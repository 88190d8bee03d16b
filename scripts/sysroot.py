"""Debian's arm64 Python and the aarch64 wheels that the tests need, unpacked into a folder.

Apt keeps its state in that folder, so this needs no root and changes nothing on the machine.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from scripts.scratch import Command, run

_PACKAGES = ["python3", "libpython3-dev", "libstdc++6"]
_WHEELS = ["numpy", "opencv-python-headless<5", "pytest", "hypothesis"]
# The Pi 4's has no dot-product instructions, so one would end the program. The Pi 5's has them.
PI_4, PI_5 = "cortex-a72", "cortex-a76"
_PLATFORMS = ["manylinux2014_aarch64", "manylinux_2_28_aarch64"]


@dataclass(frozen=True)
class Sysroot:
    folder: Path

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def wheels(self) -> Path:
        return self.folder / "wheels"

    def python(self, cpu: str = PI_4) -> Command:
        """Runs the arm64 interpreter, which sees none of this machine's packages."""
        paths = ["-E", f"PYTHONHOME={self.root}/usr", "-E", f"PYTHONPATH={self.wheels}"]
        emulator = ["qemu-aarch64", "-cpu", cpu, "-L", str(self.root), *paths]
        return [*emulator, self.root / "usr/bin/python3", "-s"]

    def build_setting(self, name: str) -> str:
        """What setuptools would find on the device."""
        program = f"import sysconfig; print(sysconfig.get_config_var({name!r}))"
        return subprocess.check_output([*self.python(), "-c", program], text=True).strip()

    def fetch(self) -> None:
        """Does nothing if an earlier run got to the end."""
        finished = self.folder / "finished"
        if not finished.exists():
            self._unpack_packages()
            self._unpack_wheels()
            finished.touch()

    def _unpack_packages(self) -> None:
        state = self.folder / "apt"
        for part in ("lists/partial", "archives/partial"):
            (state / part).mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        options = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
        }
        # The machine's hooks would refresh or clean its own caches.
        (state / "hookless.conf").write_text("#clear APT::Update;\n#clear DPkg;\n")
        apt = ["apt-get", "-qq", f"--config-file={state / 'hookless.conf'}"]
        apt += [f"--option={name}={value}" for name, value in options.items()]
        run([*apt, "update"], state)
        run([*apt, "install", "--download-only", "--no-install-recommends", *_PACKAGES], state)
        for package in sorted(state.glob("archives/*.deb")):
            run(["dpkg-deb", "--extract", package, self.root], state)
        if not (self.root / "lib").exists():  # newer packages count on a merged /usr
            (self.root / "lib").symlink_to("usr/lib")

    def _unpack_wheels(self) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
        version = self.build_setting("py_version_short")
        pip += ["--upgrade", f"--target={self.wheels}", f"--python-version={version}"]
        run([*pip, *(f"--platform={name}" for name in _PLATFORMS), *_WHEELS], self.folder)
