import json

import pytest
from click.testing import CliRunner

from gallery.store import Store
from kiosk.cli.main import main
from tests.gallery.support import enrol_noise
from tests.kiosk.log.conftest import site

__all__ = ["site"]


class Kiosk:
    """The command line, with standard input that is not a terminal."""

    def __call__(self, *arguments, stdin=None, status=0):
        arguments = list(map(str, arguments))
        result = CliRunner().invoke(main, arguments, stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def fails(self, *arguments, stdin=None):
        return self(*arguments, stdin=stdin, status=1).stderr

    def rows(self, *arguments):
        return [json.loads(line) for line in self(*arguments, "--json").stdout.splitlines()]

    def people(self, *arguments):
        return {row["person"]: row for row in self.rows("list", *arguments)}


@pytest.fixture
def kiosk():
    return Kiosk()


@pytest.fixture
def store(site):
    """Holds Ada Lee and Bo Chan."""
    with Store(site.gallery_path) as store, store.transaction():
        enrol_noise(store, "Ada Lee")
        enrol_noise(store, "Bo Chan")
    with Store(site.gallery_path) as store:
        yield store
