import pytest

from memadmin.sandbox.calls import Answer
from tests.support.registries import entry, secret_of, text_of
from tests.support.service import TARGET


def statuses(result):
    return {check["name"]: check["status"] for check in result.json["checks"]}


def test_what_is_not_configured_is_skipped(memadmin):
    assert set(statuses(memadmin("doctor", "--json").expect(0)).values()) == {"skipped", "ok"}


@pytest.mark.parametrize("account_token", [False, True])
def test_a_sound_setup_passes(memadmin, sandbox, worker, registry, account_token):
    sandbox.behaviour.account_token = account_token
    registry.write(entry("a"))
    found = statuses(memadmin("doctor", "--script", "memory-server", "--json").expect(0))
    assert set(found.values()) == {"ok"}
    assert found.keys() >= {"cloudflare token", "namespace", "script", "credential", "registry"}


@pytest.mark.parametrize(
    ("variable", "value", "check"),
    [
        ("CLOUDFLARE_API_TOKEN", "", "variables"),
        ("CLOUDFLARE_ACCOUNT_ID", "short", "variables"),
        ("CLOUDFLARE_API_TOKEN", "a-revoked-token", "cloudflare token"),
        ("MEMORY_SERVER_URL", "not a url", "worker"),
        ("MEMORY_PAT", secret_of("unknown"), "credential"),
        ("MEMORY_API_KEY", secret_of("second", "api-key"), "credential"),
        ("MEMADMIN_REGISTRY", "missing.json", "registry"),
    ],
)
def test_each_failure_has_a_remedy(memadmin, worker, monkeypatch, variable, value, check):
    monkeypatch.setenv(variable, value)
    checks = memadmin("doctor", "--json").expect(1).json["checks"]
    [failed] = [each for each in checks if each["status"] == "failed"]
    assert failed["name"] == check
    assert failed["remedy"]


def test_a_wrong_namespace_and_an_open_file_are_both_reported(memadmin, sandbox, registry):
    registry.write(entry("a"))
    registry.path.chmod(0o644)
    result = memadmin("doctor", "--namespace", "memroy").expect(1)
    assert "no namespace memroy" in result.out
    assert "chmod 600" in result.out


def test_a_wrong_registry_variable_is_one_failed_check(memadmin, sandbox, monkeypatch):
    monkeypatch.setenv("MEMADMIN_REGISTRY_READ", "no-such-program show")
    checks = memadmin("doctor", "--json").expect(1).json["checks"]
    assert [check["name"] for check in checks if check["status"] == "failed"] == ["registry"]
    assert len(checks) > 3


CLIENT_CHECKS = {"oauth metadata", "mcp handshake", "worker release", "mcp tools", "mcp list"}


def only_warning(memadmin):
    """The one check that is not fine. It must leave the exit status at 0."""
    checks = memadmin("doctor", "--json", "--timeout", "0.3").expect(0).json["checks"]
    [warning] = [check for check in checks if check["status"] == "warning"]
    return warning


def test_the_worker_is_checked_as_a_client_meets_it_and_nothing_changes(memadmin, service, worker):
    service.seed(TARGET, ["a private note"])
    result = memadmin("doctor", "--json").expect(0)
    assert {name for name, status in statuses(result).items() if status == "ok"} >= CLIENT_CHECKS
    assert "3.2.0" in result.out
    assert "private note" not in result.out
    assert {call.action for call in service.calls} == {"other", "list"}


def result_of(result):
    return Answer(200, {"jsonrpc": "2.0", "id": 1, "result": result})


def metadata(resource, server):
    return Answer(200, {"resource": resource, "authorization_servers": [server]})


TOOL_FAILURE = {"isError": True, "content": [{"text": "Unable to list memories. Reference: r-7"}]}
NO_MEMORIES = {"structuredContent": {"memories": None}, "content": []}
STRANGER = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "another"}}


@pytest.mark.parametrize(
    ("request_with", "answer", "check", "said"),
    [
        ("oauth", Answer(404, b"<html>"), "oauth metadata", "HTTP 404"),
        ("oauth", Answer(302, b"", {"location": "/login"}), "oauth metadata", "redirect"),
        ("oauth", metadata("https://a.test", ""), "oauth metadata", "AUTH_API_URL"),
        ("oauth", metadata("https://a.test", "https://b.test"), "oauth metadata", "a.test, not"),
        ("initialize", Answer(404, b"<html>"), "mcp handshake", "POST /mcp"),
        ("initialize", Answer(401, {}), "mcp handshake", "proxy"),
        ("initialize", Answer(403, b"<html>"), "mcp handshake", "firewall"),
        ("initialize", Answer(403, {"error": {"code": 1020}}), "mcp handshake", "firewall"),
        ("initialize", Answer(502, b"<html>"), "mcp handshake", "HTTP 502"),
        ("initialize", result_of(STRANGER), "worker release", "did not identify"),
        ("tools/list", result_of({"tools": [{"name": "memory_add"}]}), "mcp tools", "memory_get"),
        ("tools/call", result_of(TOOL_FAILURE), "mcp list", "request r-7"),
        ("tools/call", result_of({}), "mcp list", "no result"),
        ("tools/call", result_of(NO_MEMORIES), "mcp list", "no list of memories"),
    ],
)
def test_what_breaks_only_clients_is_a_warning_with_a_remedy(
    memadmin, sandbox, worker, request_with, answer, check, said
):
    sandbox.intercept = lambda call: answer if request_with in f"{call.path}{call.body}" else None
    warning = only_warning(memadmin)
    assert warning["name"] == check
    assert warning["remedy"]
    assert said in warning["detail"] + warning["remedy"]


@pytest.mark.parametrize("request_with", ["oauth", "initialize", "tools/list", "tools/call"])
def test_a_request_that_can_only_warn_is_not_repeated(memadmin, sandbox, worker, request_with):
    asked = []

    def answer_with_a_page(call):
        if request_with in f"{call.path}{call.body}":
            asked.append(call)
            return Answer(200, b"<html>")
        return None

    sandbox.intercept = answer_with_a_page
    assert "malformed JSON" in only_warning(memadmin)["detail"]
    assert len(asked) == 1


def test_a_host_that_the_worker_does_not_know_has_its_own_remedy(memadmin, sandbox, worker):
    sandbox.intercept = lambda call: call.headers.update(host="memory.example.test")
    warning = only_warning(memadmin)
    assert (warning["name"], "HTTP 403" in warning["detail"]) == ("mcp handshake", True)
    assert "add this host to the list" in warning["remedy"]


def test_a_release_that_is_too_old_is_a_warning(memadmin, sandbox, worker, monkeypatch):
    sandbox.behaviour.worker_release = "3.1.1"
    assert statuses(memadmin("doctor", "--json"))["worker release"] == "ok"
    monkeypatch.setenv("MEMORY_APPLICATION", "notes")
    assert "3.1.1 ignores MEMORY_APPLICATION" in only_warning(memadmin)["detail"]

    monkeypatch.delenv("MEMORY_APPLICATION")
    sandbox.behaviour.worker_release = "3.0.1"
    assert "older than 3.1.0" in memadmin("doctor").expect(1).out
    use_api_key(sandbox, monkeypatch, ["read"])
    assert "version 3 registry" in only_warning(memadmin)["detail"]


def use_api_key(sandbox, monkeypatch, permissions):
    text = text_of(entry("key", version=2, permissions=permissions), version=2)
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text)
    monkeypatch.delenv("MEMORY_PAT", raising=False)
    monkeypatch.setenv("MEMORY_API_KEY", secret_of("key", "api-key"))


def test_a_check_that_needs_more_than_it_was_given_is_skipped(memadmin, sandbox, monkeypatch):
    assert statuses(memadmin("doctor", "--json").expect(0))["mcp handshake"] == "skipped"
    use_api_key(sandbox, monkeypatch, ["write"])
    assert statuses(memadmin("doctor", "--json").expect(0))["mcp list"] == "skipped"
