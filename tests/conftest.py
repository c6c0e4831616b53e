import os
import shutil
import subprocess
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from memadmin.archive import sealing
from memadmin.kinds.claude_code import projects
from memadmin.kinds.mem0 import find as find_mem0
from memadmin.sandbox.behaviour import Behaviour
from memadmin.sandbox.server import Sandbox
from tests.support import postgres
from tests.support.commands import Memadmin
from tests.support.embedder import StubEmbedder
from tests.support.kinds import KINDS
from tests.support.machines import Machine
from tests.support.registries import RegistryFile, entry, secret_of, text_of
from tests.support.service import Service

pytest_plugins = ["tests.support.speed"]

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
        if name.startswith(
            ("CLOUDFLARE_", "MEMADMIN_", "MEM0_", "MEMORY_", "OC_MEMORY_", "XDG_", "PG")
        ):
            monkeypatch.delenv(name)
        if name.startswith(("CLAUDE_", "CODEX_", "HERMES_", "OPENCLAW_", "npm_config_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(projects, "MANAGED_SETTINGS", tmp_path / "managed-settings.json")
    monkeypatch.setattr(find_mem0, "DEFAULT_FOLDER", tmp_path / "shared-tmp/qdrant")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # it slows every child process
    monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", "http://127.0.0.1:0/ask-for-the-sandbox")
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


@pytest.fixture
def service(sandbox):
    service = Service(sandbox)
    yield service
    if service.hook_failures:
        raise service.hook_failures[0]


@pytest.fixture
def lose_journal(tmp_path):
    return lambda: shutil.rmtree(tmp_path / "state")


@pytest.fixture
def cheap_seals(monkeypatch, isolated):
    """A passphrase, from which a key is derived in no time."""
    monkeypatch.setattr(sealing.Cost.__new__, "__defaults__", (8, 1, 1))
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "old")


@pytest.fixture
def registry(monkeypatch, isolated):
    """The file that MEMADMIN_REGISTRY names. It does not exist yet."""
    monkeypatch.setenv("MEMADMIN_REGISTRY", "registry.json")
    return RegistryFile("registry.json")


@pytest.fixture
def worker(sandbox, monkeypatch):
    """The address of a Worker that takes MEMORY_PAT, and READER, for ada's scope `team`."""
    keys = [
        entry("all", logicalScope="team", permissions=["read", "write", "delete"]),
        entry("reader", kind="api-key", logicalScope="team"),
    ]
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text_of(*keys))
    monkeypatch.setenv("MEMORY_PAT", secret_of("all"))
    monkeypatch.setenv("READER", secret_of("reader", "api-key"))
    return f"worker:{sandbox.url}"


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.find_binaries():
        pytest.skip("PostgreSQL's server is not installed; POSTGRES_BIN can name its bin folder")
    with postgres.running_server() as server:
        server.make_logins_cheap()
        yield server


@pytest.fixture
def database(request, monkeypatch, isolated):
    """Makes an empty PostgreSQL database, and puts its URL in the named variable."""

    def make(variable):
        server = request.getfixturevalue("postgres_server")
        url = server.new_database()
        request.addfinalizer(lambda: server.drop_database(url))
        monkeypatch.setenv(variable, url)
        return url

    return make


@pytest.fixture
def vector_database(database, postgres_server):
    """The same, for the tests that need pgvector."""
    if not postgres_server.has_pgvector:
        pytest.skip("this PostgreSQL has no pgvector; POSTGRES_BIN can name another")
    return database


@pytest.fixture
def embedder():
    with StubEmbedder() as stub:
        yield stub


@pytest.fixture
def qdrant():
    pytest.importorskip(
        "qdrant_client", reason="`make test-programs` runs this, with qdrant-client"
    )
    from tests.support.qdrant import StubQdrant

    with StubQdrant() as stub:
        yield stub


@pytest.fixture
def new_store(request):
    """Gives the address of an empty store of a kind."""
    return lambda kind, name: KINDS[kind](name, request.getfixturevalue)


@pytest.fixture
def password_store(monkeypatch, isolated):
    """`pass`, with a throwaway GnuPG key."""
    if not shutil.which("pass"):
        pytest.skip("the pass secret manager is not installed")
    with tempfile.TemporaryDirectory() as home:  # short, since it holds the agent's socket
        monkeypatch.setenv("GNUPGHOME", home)
        monkeypatch.setenv("PASSWORD_STORE_DIR", f"{home}/store")
        key = ["--batch", "--passphrase", "", "--quick-gen-key", "throwaway", "future-default"]
        for command in (["gpg", *key], ["pass", "init", "throwaway"]):
            subprocess.run(command, check=True, capture_output=True)
        yield
        subprocess.run(["gpgconf", "--kill", "all"], check=True)


@pytest.fixture
def new_machine(tmp_path, memadmin, monkeypatch, isolated):
    """Gives a home folder of that name, with a state folder of its own."""
    return lambda name: Machine(tmp_path / name, memadmin, monkeypatch)
