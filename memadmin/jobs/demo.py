"""Runs the real commands for a credential and a migration, against a temporary sandbox."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.net.transport import Settings
from memadmin.net.worker import Worker
from memadmin.sandbox.behaviour import Behaviour
from memadmin.sandbox.server import Sandbox

Line = tuple[Literal["step", "command", "output"], str]

_OWNER = "'auth0|demo'"
_MIGRATE = f"migrate legacy-scope --owner-sub {_OWNER} --logical-scope Team_Memory"
_MINT = (
    f"token mint --id laptop --user-id {_OWNER} --logical-scope Team_Memory "
    "--permissions read,write --expires 90d --create"
)
_QUESTION = "Which currency should the invoice use?"
_EXPECTED_ANSWER = "in euros"  # from one of the memories that `sandbox seed` generates


def run() -> Iterator[Line]:
    with (
        tempfile.TemporaryDirectory(prefix="memadmin-demo-") as folder,
        Sandbox(Path(folder, "sandbox.sqlite"), Behaviour()) as sandbox,
    ):
        shell = _Shell(folder, sandbox.variables)
        yield "output", f"A sandbox at {sandbox.url} stands in for Cloudflare and the Worker."
        yield "step", "1. Start with memories in a legacy profile"
        yield from shell.run("sandbox seed team-memory --count 12")
        yield "step", "2. Mint a PAT: the secret goes to stdout, and only its digest is kept"
        yield from shell.run(_MINT, into="MEMORY_PAT")
        yield "step", "3. Validate the registry, and push it to the Worker"
        yield from shell.run("registry validate")
        yield from shell.run("registry push --script memory-server --first-push --execute")
        yield "step", "4. Plan the migration"
        yield from shell.run(_MIGRATE)
        yield "step", "5. Run the migration"
        yield from shell.run(f"{_MIGRATE} --execute --confirm-exclusive-owner {_OWNER}")
        yield "step", "6. Verify the credential against the Worker"
        yield from shell.run(f"token verify --server {sandbox.url}", piping="MEMORY_PAT")
        yield "step", "7. Read the migrated memories with the new PAT, and compare them"
        yield from shell.run(f"store diff agent-memory:memory/team-memory worker:{sandbox.url}")
        yield "step", "8. Recall a migrated memory over MCP, as the owner's agent would"
        yield from _recall(sandbox.url, shell.variable("MEMORY_PAT"))
    yield "step", "Done. The sandbox and its files are gone."


def _recall(url: str, pat: str) -> Iterator[Line]:
    yield "command", f'memory_search "{_QUESTION}"'
    worker = Worker(url, pat, Settings())
    with closing(worker.transport):
        found = worker.mcp.read("memory_search", query=_QUESTION, responseLength="short")
    if _EXPECTED_ANSWER not in found["answer"]:
        raise MemadminError(
            "the owner's PAT did not recall the migrated memory",
            code="demo-failed",
            hint="This is a fault in memadmin. Please report it with the output above.",
        )
    yield "output", f"  {found['answer']}"


class _Shell:
    """Runs memadmin with none of the user's own settings, so that it can reach nothing real."""

    def __init__(self, folder: str, sandbox_variables: dict[str, str]) -> None:
        ours = ("CLOUDFLARE_", "MEMADMIN_", "MEMORY_")
        self._folder = folder
        self._environment = {
            **variables.all_except(ours),
            **sandbox_variables,
            "MEMADMIN_REGISTRY": "registry.json",
            "MEMADMIN_STATE_DIR": "state",
            "PYTHONUTF8": "1",
        }

    def variable(self, name: str) -> str:
        return self._environment[name]

    def run(self, command: str, *, into: str = "", piping: str = "") -> Iterator[Line]:
        """Run a memadmin command, and yield it and its output.

        `into` names a variable that captures stdout, and `piping` names one to send to stdin.
        """
        shown = f'printf %s "${piping}" | memadmin {command}' if piping else f"memadmin {command}"
        yield "command", f"$ export {into}=$({shown})" if into else f"$ {shown}"
        done = subprocess.run(
            [sys.executable, "-m", "memadmin", *shlex.split(command)],
            input=self._environment.get(piping, ""),
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            encoding="utf-8",
        )
        if into:
            self._environment[into] = done.stdout.rstrip("\n")  # as a shell's $(...) does
        for line in (done.stderr if into else done.stdout + done.stderr).splitlines():
            yield "output", f"  {line}"
        if done.returncode:
            raise MemadminError(
                f"a step of the demo exited with status {done.returncode}",
                code="demo-failed",
                hint="Its own error is above.",
            )
