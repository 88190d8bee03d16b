"""Imports wait until a fixture is used: the kernels' tests also run where only numpy and OpenCV
are installed."""

import pytest


@pytest.fixture
def site():
    from kiosk.core.site import open_site

    return open_site()


@pytest.fixture
def kiosk():
    from click.testing import CliRunner

    from kiosk.cli.main import main

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
