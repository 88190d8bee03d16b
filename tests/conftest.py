import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Research pictures and the YuNet file may not ship, so tests that need them skip without them.
RESEARCH_DATA = Path(os.environ.get("KIOSK_TEST_DATA", Path(__file__).parents[2] / "shared"))


def _research_path(name):
    path = RESEARCH_DATA / name
    if not path.exists():
        pytest.skip(f"set KIOSK_TEST_DATA to a folder that holds {name}")
    return path


@pytest.fixture(scope="session")
def shared_faces():
    return _research_path("faces")


@pytest.fixture(scope="session")
def yunet_model():
    return _research_path("models/face_detection_yunet_2023mar.onnx")


@pytest.fixture(autouse=True)
def _private_state(tmp_path_factory, monkeypatch):
    """No test may reach the state of a kiosk installed on the same machine."""
    monkeypatch.setenv("KIOSK_STATE", str(tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("KIOSK_CONFIG", raising=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI sets this when it has everything that any test needs."""
    report = yield
    if report.skipped and os.environ.get("KIOSK_TEST_ALL"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
