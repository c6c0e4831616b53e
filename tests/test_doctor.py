import pytest

from tests.support.registries import entry, secret_of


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
