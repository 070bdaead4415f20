import pytest


@pytest.fixture(autouse=True)
def private_kernel_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TVMS_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "models-cache"))
