from contextlib import closing

import pytest

from memadmin.base.profiles import current_name
from memadmin.net.transport import Settings
from memadmin.net.worker import Worker
from memadmin.sandbox.calls import Answer
from tests.support.registries import secret_of
from tests.support.service import QUICK, SOURCE, TARGET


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


@pytest.fixture
def copy_to_an_application(memadmin, service, worker, monkeypatch):
    monkeypatch.setenv("MEMORY_APPLICATION", "notes")
    service.seed(SOURCE, ["tea"])
    source = f"agent-memory:memory/{SOURCE}"
    return lambda *flags: memadmin("store", "copy", source, worker, "--json", *QUICK, *flags)


def test_an_application_needs_release_3_2_0(copy_to_an_application, service):
    service.behaviour.worker_release = "3.1.1"
    for flags in ((), ("--execute",)):
        refusal = copy_to_an_application(*flags).expect(3)
        assert (refusal.code, "3.1.1" in refusal.out) == ("application-unsupported", True)
        assert refusal.json["error"]["message"].endswith("nothing was read or written")
    assert service.count("write") == 0

    service.behaviour.worker_release = "3.2.0"
    copy_to_an_application("--execute").expect(0)
    assert service.contents(current_name("ada", "team", "notes")) == ["tea"]
    assert service.contents(TARGET) == []


@pytest.mark.parametrize(
    ("answer", "status"),
    [(handshake("memory-server", "dev"), 3), (Answer(403, {}), 3), (Answer(502, b"<html>"), 5)],
)
def test_an_unknown_release_is_not_taken_for_a_new_one(
    copy_to_an_application, service, answer, status
):
    service.on("other", lambda _: answer, profile="/mcp", times=99)
    copy_to_an_application("--execute", "--timeout", "0.3").expect(status)
    assert service.count("write") == 0


def expect_refused(memadmin, url):
    command = ("token", "verify", "--server", url, "--expect", "refused", "--json")
    return memadmin(*command, stdin=secret_of("leaked"))


@pytest.mark.parametrize(
    "answers",
    [
        {"/api/session": Answer(401, b"<html>")},
        {"/healthz": Answer(401, {"error": "Unauthorized"})},
        {"/healthz": Answer(200, {"ok": True, "service": "billing"})},
    ],
    ids=["a proxy in front of the Worker", "a server that refuses everything", "another service"],
)
def test_only_the_workers_own_401_shows_a_refusal(memadmin, sandbox, worker, answers):
    expect_refused(memadmin, sandbox.url).expect(0)
    sandbox.intercept = lambda call: answers.get(call.path)
    assert expect_refused(memadmin, sandbox.url).expect(1).code == "not-a-worker"


def test_a_wrong_path_on_the_right_host_shows_no_refusal(memadmin, sandbox, worker):
    assert expect_refused(memadmin, f"{sandbox.url}/mcp").expect(1).code == "not-a-worker"
