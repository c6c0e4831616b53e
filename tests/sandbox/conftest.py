import pytest

from tests.support.registries import secret_of
from tests.support.sandbox import worker_client


@pytest.fixture
def owner(sandbox, worker):
    """A client of the Worker with every permission."""
    with worker_client(sandbox, secret_of("all")) as client:
        yield client


@pytest.fixture
def reader(sandbox, worker):
    """A client of the same profile that may only read."""
    with worker_client(sandbox, secret_of("reader", "api-key")) as client:
        yield client
