from contextlib import closing

import pytest

from memadmin.net.transport import Settings
from memadmin.net.worker import Worker
from memadmin.sandbox.behaviour import Answer
from tests.support.registries import secret_of


def release_of(sandbox, credential):
    worker = Worker(sandbox.url, credential, Settings(timeout=0.3))
    with closing(worker.transport):
        return worker.release()


def test_the_release_comes_from_the_mcp_handshake(sandbox, worker):
    assert release_of(sandbox, secret_of("all")) == (3, 2, 0)
    sandbox.behaviour.worker_release = "3.1.1"
    assert release_of(sandbox, secret_of("all")) == (3, 1, 1)
    assert release_of(sandbox, secret_of("unknown")) is None


def handshake(name, version):
    result = {"protocolVersion": "2025-11-25", "serverInfo": {"name": name, "version": version}}
    return Answer(200, {"jsonrpc": "2.0", "id": 1, "result": result})


@pytest.mark.parametrize(
    ("answer", "release"),
    [
        (handshake("memory-server", "3.10.0-beta.1"), (3, 10, 0)),
        (handshake("memory-server", "latest"), None),
        (handshake("another-server", "9.0.0"), None),
        (Answer(404, b"<html>"), None),
        (Answer(502, b"<html>"), None),
    ],
)
def test_only_the_workers_own_release_number_is_believed(sandbox, answer, release):
    sandbox.intercept = lambda _: answer
    assert release_of(sandbox, secret_of("all")) == release
