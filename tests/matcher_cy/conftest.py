import pytest

from matcher_cy import cpu


@pytest.fixture(params=range(cpu.BEST_LEVEL + 1), ids="level {}".format)
def each_cpu_level(request, monkeypatch):
    monkeypatch.setattr(cpu, "LEVEL", request.param)
