"""Executes a runbook: its `sh` blocks, in order, in one shell that stops at the first failure."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.commands import ROOT, Result


def run_runbook(name, *, before="", typed=None):
    """`before` is shell text that stands in for what the operator already has.

    `typed` maps a placeholder to shell text that stands in for what the operator types there.
    """
    text = (ROOT / "runbooks" / name).read_text(encoding="utf-8")
    for placeholder, value in (typed or {}).items():
        text = text.replace(placeholder, value)
    blocks = re.findall(r"^ *```sh\n(.*?)^ *```$", text, flags=re.DOTALL | re.MULTILINE)
    assert blocks, f"{name} has no commands"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", "\n".join([before, *blocks])],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    return Result(done.returncode, done.stdout, done.stderr).expect(0)
