import shutil
import subprocess

import pytest

from tests.kiosk.rig.bench import ROOT, UNIT_FILE, unit_setting


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / UNIT_FILE.name
    installed = unit_setting("ExecStart").split()[0]
    unit.write_text(UNIT_FILE.read_text().replace(installed, "/bin/true"))
    command = [tool("systemd-analyze"), "verify", "--man=no", unit]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0
    assert UNIT_FILE.name not in result.stdout + result.stderr


def test_the_unit_is_as_hardened_as_the_manual_says():
    command = [tool("systemd-analyze"), "security", "--offline=true", "--threshold=20", UNIT_FILE]
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_the_installer_is_sound_shell():
    assert subprocess.run([tool("shellcheck"), ROOT / "systemd" / "install.sh"]).returncode == 0
