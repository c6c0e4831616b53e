import os

import pytest
from hypothesis import HealthCheck, settings

from memadmin.sandbox.behaviour import Behaviour
from memadmin.sandbox.server import Sandbox
from tests.support.commands import Memadmin

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's variables or files, and none can reach Cloudflare."""
    for name in list(os.environ):
        if name.startswith(("CLOUDFLARE_", "MEMADMIN_", "MEMORY_", "OC_MEMORY_", "XDG_", "PG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", "http://127.0.0.1:9/ask-for-the-sandbox-fixture")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEMADMIN_STATE_DIR", str(tmp_path / "state"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def sandbox(tmp_path, monkeypatch, isolated):
    """A sandbox without a rate limit, with its variables exported."""
    with Sandbox(tmp_path / "sandbox.sqlite", Behaviour(rate_limit=None)) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def memadmin():
    return Memadmin()
