import shutil

import pytest
from click.testing import CliRunner

from kiosk.cli.demo import sample_people
from kiosk.cli.main import main


def _run(state, *arguments):
    return CliRunner().invoke(main, ["--state", str(state), *map(str, arguments)])


@pytest.fixture(scope="package")
def members(tmp_path_factory):
    """A state in which s5 and s12 are enrolled, each from their first six pictures."""
    state = tmp_path_factory.mktemp("members")
    for person in ("s5", "s12"):
        result = _run(state, "enroll", person, *sample_people()[person][:6], "--consent", "test")
        assert result.exit_code == 0, result.output
    return state


@pytest.fixture
def state(members, tmp_path):
    return shutil.copytree(members, tmp_path / "state")


@pytest.fixture
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def kiosk(state, here):
    return lambda *arguments: _run(state, *arguments)
