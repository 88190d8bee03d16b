import pytest
from click.testing import CliRunner

from gallery.store import Store
from kiosk.cli import main
from kiosk.site import open_site


@pytest.fixture
def site():
    return open_site()


@pytest.fixture
def store(site):
    with Store(site.gallery_path) as store:
        yield store


@pytest.fixture
def kiosk():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def enroll(kiosk):
    """Gives everything that the command printed."""

    def run(*arguments, status=0):
        return kiosk("enroll", *arguments, "--consent", "Signed the form", status=status).output

    return run
