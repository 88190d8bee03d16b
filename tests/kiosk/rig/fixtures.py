import pytest

from tests.kiosk.rig.bench import Bench
from tests.kiosk.rig.films import shoot


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "films"
    if not (folder / "gallery.db").exists():
        folder.mkdir(exist_ok=True)
        shoot(folder)
    return folder


@pytest.fixture
def bench(tmp_path, films):
    bench = Bench(tmp_path, films)
    yield bench
    bench.close()
    assert not bench.journalled("Traceback"), "".join(bench.journal)
