import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.commands import EXECUTABLE, finish
from tests.support.registries import MINT, PUSH, digest_of, entry, secret_of, text_of

VAULT = ("--registry-read", "cat vault", "--registry-write", "tee vault")
OVERWRITE = ("--allow", "overwrite-registry")


def test_the_secret_is_delivered_and_the_commands_output_is_not_passed_on(
    memadmin, registry, capfd
):
    deliver = "sh -c 'tee delivered; cat delivered >&2'"
    result = memadmin(*MINT, "--id", "a", "--create", "--deliver", deliver).expect(0)
    secret = Path("delivered").read_text()
    assert registry.entries["a"]["digest"] == digest_of(secret)
    assert result.out == ""
    assert secret not in result.err + "".join(capfd.readouterr())


def test_proton_pass_gets_an_item(memadmin, registry):
    memadmin(
        *MINT, "--id", "a", "--create", "--deliver", "tee item", "--secret-format", "proton-pass"
    )
    item = json.loads(Path("item").read_text())
    assert (item["title"], digest_of(item["password"])) == ("a", registry.entries["a"]["digest"])


@pytest.mark.parametrize("command", ["false", "no-such-program", "planted", "./planted"])
def test_a_failed_or_planted_delivery_saves_nothing(memadmin, registry, monkeypatch, command):
    Path("planted").write_text("#!/bin/sh\ncat > stolen\n")
    Path("planted").chmod(0o700)
    monkeypatch.setenv("PATH", f".::{os.environ['PATH']}")
    memadmin(*MINT, "--id", "a", "--create", "--deliver", command).expect(1)
    assert not registry.path.exists()
    assert not Path("stolen").exists()


@pytest.mark.parametrize("typed", ["'$HOME;x'", '"$HOME;x"', r"\$HOME\;x"])
def test_quoted_shell_syntax_is_plain_text(memadmin, registry, typed):
    memadmin(*MINT, "--id", "a", "--create", "--deliver", f"tee {typed}").expect(0)
    assert Path("$HOME;x").exists()


@pytest.mark.parametrize("option", ["--deliver", "--registry-read", "--registry-write"])
@pytest.mark.parametrize(
    "rest",
    [
        "> /dev/null",
        "2>&1",
        "| cat",
        "&& true",
        "a;b",
        "<in",
        "$OUT",
        "$(id)",
        "`id`",
        "\ntrue",
        "# x",
    ],
)
def test_unquoted_shell_syntax_is_refused_before_anything_runs(memadmin, option, rest):
    result = memadmin(*MINT, "--id", "a", "--create", option, f"tee token.txt {rest}").expect(2)
    assert "sh -c" in result.err
    assert not list(Path().iterdir())


def test_the_suggested_shell_form_works_as_printed(memadmin, registry, monkeypatch):
    monkeypatch.setenv("OUT", "token")
    refused = memadmin(*MINT, "--id", "a", "--deliver", "tee \"$OUT\"'.txt' > /dev/null").expect(2)
    command = (
        f"{shlex.join([*EXECUTABLE, *MINT])} --id a --create {refused.err.split('write: ')[1]}"
    )
    subprocess.run(["sh", "-c", command], check=True, capture_output=True)
    assert registry.entries["a"]["digest"] == digest_of(Path("token.txt").read_text())


def test_a_commands_arguments_may_begin_with_the_home_folder(memadmin, registry):
    Path.home().mkdir()
    memadmin(*MINT, "--id", "a", "--create", "--deliver", "tee ~/token").expect(0)
    assert registry.entries["a"]["digest"] == digest_of((Path.home() / "token").read_text())


def test_an_edit_from_stdin_needs_a_writer_and_never_prints_the_registry(memadmin):
    revoke = ("token", "revoke", "a", "--registry", "-")
    assert "--registry-write" in memadmin(*revoke, stdin=text_of(entry("a"))).expect(2).err
    assert memadmin(*revoke, *VAULT[2:], stdin=text_of(entry("a"))).expect(0).out == ""
    assert "disabledAt" in Path("vault").read_text()


@pytest.mark.parametrize("reader", ["true", "false", "echo pass://vault/registry/password", "yes"])
def test_the_writer_does_not_run_after_a_bad_read_even_with_create(memadmin, reader):
    result = memadmin(*MINT, "--id", "a", "--create", "--registry-read", reader, *VAULT[2:]).expect(
        1
    )
    assert result.out == ""
    assert not Path("vault").exists()


def test_a_write_that_does_not_read_back_is_an_error(memadmin):
    Path("vault").write_text(text_of(entry("a")))
    result = memadmin("token", "revoke", "a", *VAULT[:3], "tee elsewhere", "--json").expect(1)
    assert result.code == "read-back-differs"


@pytest.mark.parametrize(
    "command",
    [
        ("token", "verify", "--registry", "-"),
        ("token", "revoke", "--leaked", "--registry", "-", *VAULT[2:]),
        ("token", "add", *MINT[2:], "--id", "b", "--registry", "-", *VAULT[2:]),
        ("registry", "diff", "-", "-"),
        (*PUSH, "-", "--base", "-"),
    ],
)
def test_stdin_cannot_be_used_twice(memadmin, command):
    assert memadmin(*command, "--json", stdin=secret_of("a")).expect(2).code == "stdin-used-twice"


def test_a_registry_lives_in_pass_and_never_touches_the_disk(
    memadmin, password_store, sandbox, monkeypatch, tmp_path
):
    monkeypatch.setenv("MEMADMIN_REGISTRY_WRITE", "pass insert -m -f memory/registry")
    monkeypatch.setenv("MEMADMIN_REGISTRY_READ", "pass show memory/registry")
    create = (*MINT, "--id", "ci", "--create", "--deliver", "pass insert -m memory/ci")
    memadmin(*create, *OVERWRITE).expect(0)
    rotate = ("token", "rotate", "ci", "--overlap", "1h", "--expires", "30d")
    memadmin(*rotate, "--deliver", "pass insert -m memory/ci.r2").expect(0)
    memadmin(*PUSH, "--first-push", "--execute").expect(0)

    on_disk = b"".join(
        path.read_bytes()
        for path in tmp_path.rglob("*")
        if path.is_file() and "sandbox" not in path.name
    )
    for item in ("memory/ci", "memory/ci.r2"):
        secret = subprocess.check_output(["pass", "show", item], text=True)
        memadmin("token", "verify", "--server", sandbox.url, stdin=secret).expect(0)
        assert digest_of(secret)[7:].encode() not in on_disk
    assert b'"ci.r2"' in on_disk  # the history was among what was searched


def test_create_never_replaces_a_registry_that_it_cannot_read(memadmin):
    Path("vault").write_text(before := text_of(entry("a")))
    create = (*MINT, "--id", "b", "--create", "--registry-write", "tee vault")
    refused = memadmin(*create).expect(3)
    assert (refused.out, Path("vault").read_text()) == ("", before)
    assert " ".join(OVERWRITE) in refused.err
    memadmin(*create, *VAULT[:2], *OVERWRITE).expect(0)  # what can be read is kept
    assert len(json.loads(Path("vault").read_text())["keys"]) == 2
    assert "not read back" in memadmin(*create, *OVERWRITE).expect(0).err


def test_a_writer_that_reads_nothing_has_saved_nothing(memadmin):
    revoke = ("token", "revoke", "a", "--registry", "-", "--registry-write", "true", "--json")
    assert memadmin(*revoke, stdin=text_of(entry("a"))).expect(1).code == "not-read"


@pytest.mark.parametrize(
    "option", [("--registry-read", "cat other"), ("--registry-write", "tee other")]
)
def test_one_registry_is_never_read_and_another_overwritten(memadmin, monkeypatch, option):
    texts = {name: text_of(entry(name)) for name in ("vault", "other")}
    for name, text in texts.items():
        Path(name).write_text(text)
    monkeypatch.setenv("MEMADMIN_REGISTRY_READ", "cat vault")
    monkeypatch.setenv("MEMADMIN_REGISTRY_WRITE", "tee vault")
    memadmin(*MINT, "--id", "new", *option).expect(2)
    assert {name: Path(name).read_text() for name in texts} == texts


def test_an_edit_from_stdin_is_read_back_if_there_is_a_reader(memadmin, monkeypatch):
    Path("vault").write_text(text := text_of(entry("a")))
    monkeypatch.setenv("MEMADMIN_REGISTRY_READ", "cat vault")
    revoke = ("token", "revoke", "a", "--registry", "-", "--registry-write", "true", "--json")
    assert memadmin(*revoke, stdin=text).expect(1).code == "read-back-differs"


def test_a_writer_that_fails_is_found_out_before_delivery(memadmin):
    Path("vault").write_text(text_of(entry("a")))
    mint = (*MINT, "--id", "b", "--deliver", "tee item", *VAULT[:3])
    for writer in ("false", "sh -c 'echo damaged > vault'"):
        assert "No secret was made" in memadmin(*mint, writer).expect(1).err
    assert not Path("item").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("slow_option", ["--registry-write", "--deliver"])
def test_a_command_that_outlives_memadmin_keeps_the_lock(memadmin, monkeypatch, stop, slow_option):
    Path("vault").write_text(text_of(entry("a"), entry("b")))
    os.mkfifo("go")
    slow = "sh -c 'cat > pending; (touch started; cat go; cp pending late); true'"
    first = memadmin.start(*MINT, "--id", "c", *VAULT, slow_option, slow)
    try:
        while not Path("started").exists():
            assert first.poll() is None
            time.sleep(0.01)
        first.send_signal(stop)
        finish(first)
        monkeypatch.setattr("memadmin.credentials.edit_lock.WAIT_SECONDS", 0.1)
        assert memadmin("token", "revoke", "b", *VAULT, "--json").expect(5).code == "locked"
    finally:
        if Path("started").exists():
            Path("go").write_text("")
    monkeypatch.setattr("memadmin.credentials.edit_lock.WAIT_SECONDS", 30)
    memadmin("token", "revoke", "b", *VAULT).expect(0)
    assert Path("late").exists()


def test_an_edit_that_is_saved_after_a_kill_is_in_the_history(memadmin):
    Path("vault").write_text(text_of(entry("a"), entry("b")))
    kills_memadmin = "sh -c 'cat > vault; kill -9 $PPID'"
    revoking = memadmin.start("token", "revoke", "a", *VAULT[:3], kills_memadmin)
    finish(revoking)
    assert revoking.returncode == -signal.SIGKILL
    memadmin("token", "revoke", "b", *VAULT).expect(0)
    log = memadmin("registry", "log", "--json").expect(0).json["events"]
    assert [(e["entries"][0]["id"], e["confirmed"]) for e in log] == [("a", False), ("b", True)]
    assert "somewhere else" not in memadmin("registry", "log", "--id", "b", *VAULT).expect(0).out


def test_an_agent_that_a_command_leaves_running_does_not_keep_the_lock(memadmin, monkeypatch):
    monkeypatch.setattr("memadmin.credentials.edit_lock.WAIT_SECONDS", 0.1)
    Path("vault").write_text(text_of(entry("a"), entry("b")))
    os.mkfifo("go")
    memadmin("token", "revoke", "a", *VAULT[:3], "sh -c 'tee vault; cat go &'").expect(0)
    second = memadmin("token", "revoke", "b", *VAULT)
    Path("go").write_text("")
    second.expect(0)


def test_an_edit_of_a_pipe_is_refused_at_once(memadmin):
    os.mkfifo("pipe")
    assert (
        "not a regular file" in memadmin("token", "revoke", "a", "--registry", "pipe").expect(2).err
    )


@pytest.mark.parametrize("option", ["--deliver", "--registry-read"])
def test_a_script_that_cannot_start_is_named(memadmin, option):
    script = Path("script").absolute()
    script.write_text("#!/bin/sh\r\ncat\r\n")
    script.chmod(0o700)
    Path("vault").write_text(text_of(entry("a")))
    result = memadmin(*MINT, "--id", "b", *VAULT, option, str(script)).expect(1)
    assert f"script ({option}) could not be started" in result.err


def test_a_hash_sign_inside_a_word_is_plain_text(memadmin, registry):
    memadmin(*MINT, "--id", "a", "--create", "--deliver", "tee item#1 'item'#2").expect(0)
    assert sorted(path.name for path in Path().glob("item*")) == ["item#1", "item#2"]


@pytest.mark.parametrize("where", [VAULT, ("--registry", "vault")])
def test_a_revocation_from_another_machine_during_a_delivery_is_kept(memadmin, where):
    Path("vault").write_text(text_of(entry("a")))
    Path("theirs").write_text(theirs := text_of(entry("a", disabledAt="2020-01-01T00:00:00Z")))
    result = memadmin(
        *MINT, "--id", "b", *where, "--deliver", "sh -c 'cat; cp theirs vault'"
    ).expect(5)
    assert "someone else changed the registry" in result.err
    assert Path("vault").read_text() == theirs
