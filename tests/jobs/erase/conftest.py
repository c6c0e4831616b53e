import pytest

from memadmin.archive import sealing


@pytest.fixture(autouse=True)
def cheap_seals(monkeypatch):
    monkeypatch.setattr(sealing.Cost.__new__, "__defaults__", (8, 1, 1))
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "old")
