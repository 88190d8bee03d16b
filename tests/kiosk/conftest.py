"""Imports wait until a fixture is used: the kernels' tests also run where only numpy and OpenCV
are installed."""

import time

import pytest


@pytest.fixture
def site():
    from tests.support import open_site

    return open_site()


@pytest.fixture
def zone():
    """Sets the local time zone."""
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(rule):
            patch.setenv("TZ", rule)
            time.tzset()

        yield set_zone
    time.tzset()
