import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def settings(isolated, monkeypatch):
    Path("config.toml").write_text("[env.staging]\n[env.production]\n")
    monkeypatch.setenv("MEMADMIN_CONFIG", "config.toml")


def complete(memadmin, monkeypatch, line):
    monkeypatch.setenv("_MEMADMIN_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"memadmin {line}")
    monkeypatch.setenv("COMP_CWORD", line.rpartition(" ")[2])
    return memadmin().expect(0).out.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mi", "plain,migrate"),
        ("migrate leg", "plain,legacy-scope"),
        ("store sync --max", "plain,--max-delete"),
        ("store sync memory-t", "plain,memory-tool:"),
        ("store sync memory-tool:notes arc", "plain,archive:"),
        ("store sync memory-tool:no", "file,memory-tool:no"),
        ("store search 'a b' meme", "plain,memedge:"),
        ("migrate audit man", "file,man"),
        ("--env st", "plain,staging"),
        ("doctor --env=p", "plain,production"),
    ],
)
def test_candidates(memadmin, monkeypatch, line, expected):
    assert complete(memadmin, monkeypatch, line) == [expected]


def test_a_broken_settings_file_offers_no_environment(memadmin, monkeypatch):
    Path("config.toml").write_text("[env.staging")
    assert complete(memadmin, monkeypatch, "--env st") == ["file,st"]


@pytest.mark.parametrize(("shell", "status"), [("bash", 0), ("zsh", 0), ("fish", 0), ("csh", 2)])
def test_each_known_shell_has_a_script(memadmin, monkeypatch, shell, status):
    monkeypatch.setenv("_MEMADMIN_COMPLETE", f"{shell}_source")
    assert (f"{shell}_complete" in memadmin().expect(status).out) == (status == 0)


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_a_second_address_and_adds_no_space():
    script = """
        eval "$(_MEMADMIN_COMPLETE=bash_source memadmin)"
        compopt() { echo "$2"; }
        COMP_LINE='memadmin store sync memory-tool:notes meme' COMP_POINT=${#COMP_LINE}
        _memadmin_completion memadmin
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
    assert printed.split() == [b"nospace", b"memedge:"]
