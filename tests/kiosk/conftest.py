import pytest
from click.testing import CliRunner

from kiosk.cli import main
from kiosk.site import open_site


@pytest.fixture
def site():
    return open_site()


@pytest.fixture
def kiosk():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
