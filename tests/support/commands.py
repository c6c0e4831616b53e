"""Runs memadmin as its users do."""

import json
import multiprocessing
import os
import pty
import subprocess
import sys
import termios
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from memadmin.cli.main import main, root
from memadmin.cli.shared.commands import Group

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
EXECUTABLE = [sys.executable, "-m", "memadmin"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def code(self):
        return self.json["error"]["code"]

    def expect(self, status):
        assert self.status == status, f"exit {self.status}\n{self.out}\n{self.err}"
        return self


class Memadmin:
    def __call__(self, *arguments, stdin=b""):
        """In this process, which is quick."""
        with CliRunner().isolation(input=stdin) as (out, err, _):
            status = main([str(argument) for argument in arguments])
            sys.stdout.flush()
            sys.stderr.flush()
            return Result(status, out.getvalue().decode(), err.getvalue().decode())

    def start(self, *arguments, **options):
        """In a process of its own, for signals, pipes and locks."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*EXECUTABLE, *map(str, arguments)], text=True, **pipes | options)

    def on_terminal(self, *arguments, columns=0):
        """With stdout and stderr on one terminal, whose whole output is `out`.

        A terminal of 0 columns has no known width, so nothing is wrapped.
        """
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
        process = self.start(*arguments, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # how Linux reports that the other end has closed
            while chunk := os.read(ours, 65536):
                screen += chunk
        os.close(ours)
        return Result(process.wait(), screen.decode(), "")


def all_commands():
    """Every command that does something, by its name, such as `store sync`."""
    found = {}
    for name in root.list_commands(None):
        command = root.get_command(None, name)
        inner = command.members() if isinstance(command, Group) else {}
        found |= {f"{name} {each}": inner[each] for each in inner} or {name: command}
    return found


def fork(*arguments):
    """A process to start and kill, forked from one that has done the imports, which is quick."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            __name__,
            "memadmin.cli.shared.migrating",
            "memadmin.kinds.agent_memory.store",
            "memadmin.net.cloudflare",
            "httpcore",
            "platformdirs",
            "pytest",  # each process imports the main script again
        ]
    )
    return context.Process(target=_run_quietly, args=(arguments, dict(os.environ)))


def kill(process):
    """The process can make its first request before `start` has returned to the test."""
    while process.pid is None:
        time.sleep(0.001)
    process.kill()


def _run_quietly(arguments, environment):
    os.environ.clear()
    os.environ.update(environment)
    sys.exit(Memadmin()(*arguments).status)


def finish(process):
    out, err = process.communicate(timeout=60)
    return Result(process.returncode, out, err)


def vectors(name):
    return json.loads((DATA / "vectors" / f"{name}.json").read_text(encoding="utf-8"))
