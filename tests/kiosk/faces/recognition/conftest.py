import pytest

from kiosk.faces.models import open_matchers


@pytest.fixture(scope="session")
def matchers(yunet_model):
    """With the real network."""
    return open_matchers(yunet_model.parent)
