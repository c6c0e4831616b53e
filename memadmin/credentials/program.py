"""Runs the operator's secret-manager commands: with no shell, and passing on no output."""

import os
import shlex
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from memadmin.base.errors import MemadminError, UsageError

_PATIENCE_SECONDS = 300  # long enough to answer a prompt


def find(name: str) -> str | None:
    """A program by its absolute path or on PATH, and never relative to the working folder."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises on an unknown user)
    if path.is_absolute():
        return shutil.which(path)
    if path.name != name:
        return None
    folders = (Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute())
    return next(filter(None, (shutil.which(folder / name) for folder in folders)), None)


@dataclass(frozen=True)
class Program:
    option: str
    words: tuple[str, ...]

    @classmethod
    def parse(cls, command: str, *, option: str) -> Self:
        try:
            name, *arguments = shlex.split(command)
        except ValueError:
            raise UsageError(
                f"{option} is empty or has an unclosed quote", hint="Write it as 'COMMAND ARGS'."
            ) from None
        if not (path := find(name)):
            raise MemadminError(
                f"the program {name!r} of {option} was not found; nothing was changed",
                code="program-not-found",
                hint="Name a program on PATH or give its absolute path. The working folder is "
                "never searched.",
            )
        return cls(option, (path, *arguments))

    def feed(self, data: bytes, *, otherwise: str) -> None:
        """Run it with `data` on its stdin. `otherwise` says what its failure leaves behind."""
        try:
            status = subprocess.run(
                self.words,
                input=data,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_PATIENCE_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            status = -1
        except OSError:  # such as a script without a #! line; a shell would say 126
            status = 126
        self._check(status, otherwise)

    def read(self, *, limit: int, otherwise: str) -> bytes:
        """Its stdout, of which more than `limit` bytes is an error."""
        quiet = subprocess.DEVNULL
        with subprocess.Popen(self.words, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as run:
            assert run.stdout
            watchdog = threading.Timer(_PATIENCE_SECONDS, run.kill)
            watchdog.start()
            try:
                data: bytes = run.stdout.read(limit + 1)
                if len(data) > limit:
                    raise MemadminError(
                        f"{self.option} printed more than {limit:,} bytes; {otherwise}",
                        code="too-large",
                        hint="Check that it names the registry's item.",
                    )
                self._check(run.wait(), otherwise)
            finally:
                watchdog.cancel()
                run.kill()
        return data

    def _check(self, status: int, otherwise: str) -> None:
        if status:
            how = f"exited with status {status}" if status > 0 else "was stopped, or timed out"
            raise MemadminError(
                f"{Path(self.words[0]).name} ({self.option}) {how}; {otherwise}",
                code="program-failed",
                hint="Its output is not shown, as it may hold a secret. Try it by hand, and check "
                "that the secret manager is unlocked and has the item. It runs without a shell, "
                "so | and > are plain arguments.",
            )
