import codecs
import json
import os
from pathlib import Path

import pytest

from memadmin.base.errors import UsageError
from memadmin.config import settings_file, variables
from memadmin.sandbox.behaviour import ACCOUNT, TOKEN
from tests.support.commands import ROOT
from tests.support.erasing import folder
from tests.support.registries import MINT, RegistryFile, entry, secret_of, text_of
from tests.support.service import PLAN

LIST = ("token", "list", "--json")
PROFILES = ("profile", "list", "--json")


@pytest.fixture
def settings(tmp_path):
    """Writes the settings file in its usual place, with one environment named production."""
    file = tmp_path / "home/.config/memadmin/config.toml"
    file.parent.mkdir(parents=True)

    def write(**values):
        values = {
            "account_id": ACCOUNT,
            "api_base_url": os.environ["CLOUDFLARE_API_BASE_URL"],
            **values,
        }
        lines = (f"{key.replace('_', '-')} = {json.dumps(v)}" for key, v in values.items() if v)
        file.write_text("\n".join(["[env.production]", *lines, ""]), encoding="utf-8")
        return file

    return write


def ids(result):
    return [each["id"] for each in result.expect(0).json["entries"]]


def test_a_flag_beats_the_environment_which_beats_variables(
    memadmin, sandbox, settings, monkeypatch
):
    address = sandbox.variables["CLOUDFLARE_API_BASE_URL"]
    settings(account_id=ACCOUNT, api_base_url=address, namespace="other")
    sandbox.behaviour.namespaces = ("memory", "other")
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "0" * 32)
    monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", "http://127.0.0.1:0/leftover")
    found = memadmin(*PROFILES, "--env", "production").expect(0)
    assert (found.json["accountId"], found.json["namespace"], found.err) == (ACCOUNT, "other", "")
    flagged = memadmin(*PROFILES, "--namespace", "memory", "--env", "production")
    assert flagged.expect(0).json["namespace"] == "memory"


def test_every_way_of_selecting_it_names_it_in_a_plan(memadmin, settings, monkeypatch):
    settings(account_id=ACCOUNT)
    assert "environment" not in memadmin(*PLAN).expect(0).json
    assert memadmin("--env", "production", *PLAN).expect(0).json["environment"] == "production"
    monkeypatch.setenv("MEMADMIN_ENV", "production")
    assert "Environment production" in " ".join(memadmin(*PLAN[:-1]).expect(0).out.split())
    monkeypatch.setenv("MEMADMIN_ENV", "leftover")
    assert memadmin(*PLAN, "--env", "production").expect(0).json["environment"] == "production"


def test_it_gives_a_push_its_script_and_the_worker_its_address(
    memadmin, sandbox, settings, monkeypatch
):
    file = settings(script="memory-server", server_url=sandbox.url, registry="team.json")
    RegistryFile(file.parent / "team.json").write(entry("a"))
    memadmin("registry", "push").expect(2)
    monkeypatch.setenv("MEMADMIN_ENV", "production")
    monkeypatch.setenv("MEMORY_SERVER_URL", "http://127.0.0.1:0")
    pushed = memadmin("registry", "push", "--first-push", "--execute").expect(0)
    assert pushed.out.split()[:2] == ["Environment", "production"]
    memadmin("token", "verify", "--server", stdin=secret_of("a")).expect(0)
    assert "memory-server has a registry" in memadmin("doctor").expect(0).out
    assert memadmin("registry", "log", "--json").json["events"][0]["environment"] == "production"
    assert memadmin("registry", "status", "--script", "memory-ui", "--json").code == "no-registry"


def test_the_example_in_the_docs_is_valid(tmp_path):
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    (file := tmp_path / "config.toml").write_text(page.split("```toml")[1].split("```")[0])
    assert settings_file.load(file, "production").values["script"] == "memory-server"
    assert settings_file.load(file, "staging").values["registry"].startswith(str(Path.home()))


def test_no_variable_chooses_its_account_worker_or_registry(memadmin, sandbox, settings, registry):
    settings(account_id=None)
    registry.write(entry("a"))
    for command, cause in (
        (PROFILES, "account-id in [env.production] is not set"),
        (("token", "verify", "--server"), "server-url in [env.production] is not set"),
        (LIST, "registry-production.json"),
        (LIST, "or set registry in [env.production] to"),
    ):
        assert (
            cause in memadmin(*command, "--env", "production", stdin=secret_of("a")).expect(1).err
        )


def test_environments_that_name_no_registry_each_have_their_own(memadmin, settings):
    settings().write_text('[env.production]\n[env."eu/staging"]\n')
    choices = {"a": ("--env", "production"), "b": ("--env", "eu/staging"), "c": ()}
    for name, choice in choices.items():
        memadmin(*MINT, "--id", name, "--create", *choice).expect(0)
    assert [ids(memadmin(*LIST, *choice)) for choice in choices.values()] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    ("choice", "setting"),
    [((), "MEMADMIN_REGISTRY"), (("--env", "production"), "registry in [env.production]")],
)
def test_a_missing_registry_names_the_setting_that_would_find_it(
    memadmin, settings, choice, setting
):
    settings()
    refused = memadmin(*MINT, "--id", "a", *choice).expect(3)
    assert f"--registry FILE or {setting}." in " ".join(refused.err.split())


@pytest.mark.parametrize(
    ("environment", "address", "code"),
    [
        (None, "", "empty-variable"),
        (None, " \r\n", "empty-variable"),
        ("production", "", "empty-variable"),
        ("production", "http://127.0.0.1:0/client/v4", "two-addresses"),
    ],
)
def test_a_rehearsal_never_falls_back_on_cloudflare(
    settings, monkeypatch, environment, address, code
):
    """This asks only for the address, so that no request can be sent if the guard breaks."""
    settings(api_base_url=None)
    monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", address)
    with variables.using_environment(environment, warn=print):
        with pytest.raises(UsageError) as raised:
            variables.api_base_url()
        assert raised.value.code == code
        monkeypatch.delenv("CLOUDFLARE_API_BASE_URL")
        assert variables.api_base_url() == "https://api.cloudflare.com/client/v4"


@pytest.mark.parametrize("path", ["~/team.json", "../../team.json"])
def test_its_registry_is_found_from_any_folder_whatever_the_variables_say(
    memadmin, settings, monkeypatch, path
):
    settings(registry=path)
    RegistryFile(Path.home() / "team.json").write(entry("ours"))
    RegistryFile("flagged.json").write(entry("flagged"))
    monkeypatch.setenv("MEMADMIN_REGISTRY_READ", "echo leftover")
    monkeypatch.setenv("MEMADMIN_ENV", "production")
    assert ids(memadmin(*LIST)) == ["ours"]
    assert ids(memadmin(*LIST, "--registry", "flagged.json")) == ["flagged"]


def test_a_leftover_writer_is_not_paired_with_its_reader(memadmin, settings, monkeypatch):
    settings(registry_read="cat vault")
    Path("vault").write_text(text_of(entry("a")))
    monkeypatch.setenv("MEMADMIN_REGISTRY_WRITE", "tee staging")
    refused = memadmin("token", "revoke", "a", "--env", "production", "--json").expect(2)
    assert refused.code == "no-registry-write"
    assert not Path("staging").exists()


def test_the_token_command_beats_the_variable_and_runs_only_when_needed(
    memadmin, sandbox, settings, monkeypatch
):
    Path("token").write_bytes(f"{TOKEN}\r\n".encode("utf-16"))
    settings(api_token_command="sh -c 'echo >> ran; cat token'")
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "leftover")
    monkeypatch.setenv("MEMADMIN_ENV", "production")
    memadmin(*PLAN).expect(0)
    assert not Path("ran").exists()
    memadmin(*PROFILES).expect(0)
    assert Path("ran").read_text() == "\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("false", "exited with status 1"),
        ("true", "no token"),
        ("echo hunter2 and more", "several words"),
        ("echo hunter2 | cat", "no shell"),
    ],
)
def test_a_token_command_that_fails_is_named(memadmin, sandbox, settings, command, cause):
    settings(api_token_command=command)
    result = memadmin(*PROFILES, "--env", "production")
    assert result.status in (1, 2)
    assert cause in result.err
    assert "api-token-command in [env.production]" in result.err
    assert "hunter2" not in result.err


def test_a_wrong_token_or_account_is_traced_to_its_setting(memadmin, sandbox, settings):
    settings(account_id=ACCOUNT, api_token_command="echo a-revoked-token")
    refused = memadmin(*PROFILES, "--env", "production").expect(1)
    assert "api-token-command in [env.production] was refused" in refused.out
    settings(account_id=ACCOUNT, namespace="missing")
    unknown = memadmin(*PROFILES, "--env", "production").expect(1)
    assert "account-id in [env.production]" in unknown.json["error"]["hint"]


def test_the_token_can_come_from_a_file(memadmin, sandbox, monkeypatch):
    Path.home().mkdir()
    (Path.home() / "token").write_text(f"\ufeff{TOKEN}\n", encoding="utf-8")
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN_FILE", "~/token")
    memadmin(*PROFILES).expect(0)
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "another")
    assert memadmin(*PROFILES).expect(1).code == "two-credentials"
    monkeypatch.delenv("CLOUDFLARE_API_TOKEN")
    memadmin(*PROFILES).expect(0)
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN_FILE", "the-token-itself")
    assert "the-token-itself" not in memadmin(*PROFILES).expect(1).err


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
    ],
    ids=["bom", "utf-16 crlf", "utf-16-be unmarked", "cr"],
)
def test_the_file_reads_the_same_however_it_was_saved(memadmin, monkeypatch, save):
    Path.home().mkdir()
    RegistryFile(Path.home() / "équipe.json").write(entry("a"))
    (Path.home() / "s.toml").write_bytes(save('# ours\n[env.x]\nregistry = "équipe.json"\n'))
    monkeypatch.setenv("MEMADMIN_CONFIG", "~/s.toml")
    assert ids(memadmin(*LIST, "--env", "x")) == ["a"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[env.productoin]", "Did you mean productoin?"),
        ("[env.production]\naccount_id = 'x'", "Did you mean account-id?"),
        ("[envs.production]", "Did you mean env?"),
        ("script = 'x'\n[env.production]", "outside any environment"),
        ("[env.production]\napi-token = 'hunter2'", "Secrets do not belong"),
        ("[env.production]\nserver-url = 'https://me:hunter2@host'", "holds a secret"),
        ("[env.production]\nscript = 5", "is not text"),
        ("[env.production]\nscript = hunter2", "line 2"),
        ("[env.production]\nregistry = 'a'\nregistry-read = 'cat b'", "has both"),
        ("env.production = 'x'", "not a table"),
        ("[[env]]", "not a table"),
        ("a = " + "[" * 9999, "not TOML"),
        ("[env.production]\nscript\u00a0= 'a'", "line 2 has the invisible character U+00A0"),
    ],
    ids=range(13),
)
def test_a_mistake_is_named_and_changes_nothing(memadmin, settings, registry, text, advice):
    settings().write_text(text)
    result = memadmin(*MINT, "--id", "a", "--create", "--env", "production")
    assert result.status in (1, 2)
    assert advice in result.err
    assert "hunter2" not in result.err
    assert not registry.path.exists()


def test_an_empty_name_is_not_taken_for_no_environment(memadmin, settings):
    settings()
    assert memadmin(*PLAN, "--env", "").expect(2).code == "unknown-environment"


@pytest.mark.parametrize("config_folder", ["usual", "relative"])
def test_a_file_in_the_working_folder_is_never_read(memadmin, monkeypatch, config_folder):
    for name in ("memadmin.toml", "config.toml", "memadmin/config.toml"):
        for file in (Path(name), Path(".config", name)):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("[env.production]")
    if config_folder == "relative":  # some releases of platformdirs give this for XDG_CONFIG_HOME=.
        monkeypatch.setattr("platformdirs.user_config_path", Path)
    assert memadmin(*PLAN, "--env", "production").expect(1).code == "no-settings-file"


@pytest.mark.parametrize(
    "command",
    [
        "backup {0} notes.jsonl",
        "inspect {0}",
        "search one {0}",
        "diff {0} {0}",
        "erase {0} --match one",
    ],
)
def test_a_result_about_a_local_store_names_it_too(memadmin, settings, command):
    settings()
    words = command.format(folder("notes", {"a.md": "one"})).split()
    shown = memadmin("store", *words, "--env", "production").expect(0).out
    assert shown.split()[:2] == ["Environment", "production"]
