import pytest

from gallery.store import Store
from tests.gallery.support import enrol_noise


@pytest.fixture
def store(site):
    """Holds Ada Lee and Bo Chan."""
    with Store(site.gallery_path) as store, store.transaction():
        enrol_noise(store, "Ada Lee")
        enrol_noise(store, "Bo Chan")
    with Store(site.gallery_path) as store:
        yield store
