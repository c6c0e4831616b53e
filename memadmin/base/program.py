"""Runs the operator's secret-manager commands, with no shell and without showing their output."""

import os
import re
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from memadmin.base import paths
from memadmin.base.errors import MemadminError, UsageError

TIMEOUT_SECONDS = 300  # long enough to answer a prompt
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*["]""")
_SHELL_SYNTAX = re.compile(r"[|&;<>()`]+|\$[\w{(]|\n|(?<!\S)#")


class Stopped(MemadminError):
    """A command was killed or timed out, so programs that it started may still be running."""


def find(name: str) -> str | None:
    """Find a program by its absolute path or on PATH. The working folder is never searched."""
    path = paths.expand(name)
    if path.is_absolute():
        return shutil.which(path)
    if path.name != name:
        return None
    folders = (Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute())
    return next(filter(None, (shutil.which(folder / name) for folder in folders)), None)


@dataclass(frozen=True)
class Program:
    option: str  # the option, variable or setting that gave the command
    words: tuple[str, ...]

    @classmethod
    def parse(cls, command: str, *, option: str) -> Self:
        try:
            name, *arguments = shlex.split(command)
        except ValueError:
            raise UsageError(
                f"{option} is empty or has an unclosed quote", hint="Write it as 'COMMAND ARGS'."
            ) from None
        _refuse_shell_syntax(command.strip(), option)
        if not (path := find(name)):
            raise MemadminError(
                f"the program {name!r} of {option} was not found; nothing was changed",
                code="program-not-found",
                hint="Name a program on PATH or give its absolute path. The working folder is "
                "never searched.",
            )
        return cls(option, (path, *arguments))

    def mentions(self, placeholder: str) -> bool:
        return any(placeholder in word for word in self.words[1:])

    def filled(self, placeholder: str, value: str) -> Self:
        """Replace the placeholder in each argument. The value cannot add another argument."""
        name, *arguments = self.words
        return replace(self, words=(name, *(a.replace(placeholder, value) for a in arguments)))

    def feed(
        self, data: bytes, *, otherwise: str, inherit: Sequence[int] = (), must_read: bool = True
    ) -> None:
        """Run the command with `data` on its stdin. It has failed if it leaves any of that unread.

        `otherwise` ends the error message if it fails, as in "nothing was changed". `inherit` lists
        file descriptors, such as a lock's, that the command keeps open while it runs.
        """
        reading_end, writing_end = os.pipe()
        threading.Thread(target=_pour, args=(data, writing_end), daemon=True).start()
        with os.fdopen(reading_end, "rb") as pipe:
            try:
                status = subprocess.run(
                    self._arguments,
                    stdin=pipe,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=TIMEOUT_SECONDS,
                    pass_fds=inherit,
                ).returncode
            except subprocess.TimeoutExpired:
                status = -1
            except OSError as error:
                raise self._not_started(error, otherwise) from None
            unread = pipe.read()
        self._check(status, otherwise)
        if unread and must_read:
            raise MemadminError(
                f"{Path(self.words[0]).name} ({self.option}) did not read its stdin; {otherwise}",
                code="not-read",
                hint="Give a command that stores what it reads from stdin.",
            )

    def read(self, *, limit: int, otherwise: str) -> bytes:
        """Run the command and return its stdout. More than `limit` bytes is an error."""
        quiet, pipe = subprocess.DEVNULL, subprocess.PIPE
        try:
            run = subprocess.Popen(self._arguments, stdin=quiet, stdout=pipe, stderr=quiet)
        except OSError as error:
            raise self._not_started(error, otherwise) from None
        with run:
            assert run.stdout
            watchdog = threading.Timer(TIMEOUT_SECONDS, run.kill)
            watchdog.start()
            try:
                data: bytes = run.stdout.read(limit + 1)
                if len(data) > limit:
                    raise MemadminError(
                        f"{self.option} printed more than {limit:,} bytes; {otherwise}",
                        code="too-large",
                        hint="Check that it names the right item.",
                    )
                self._check(run.wait(), otherwise)
            finally:
                watchdog.cancel()
                run.kill()
        return data

    @property
    def _arguments(self) -> list[str]:
        name, *arguments = self.words
        return [name, *(paths.expand_text(a) if a.startswith("~/") else a for a in arguments)]

    def _not_started(self, error: OSError, otherwise: str) -> MemadminError:
        return MemadminError(
            f"{Path(self.words[0]).name} ({self.option}) could not be started ({error.strerror}); "
            + otherwise,
            code="program-failed",
            hint="If it is a script, its first line must name an interpreter, such as #!/bin/sh, "
            "and must not have a Windows line end.",
        )

    def _check(self, status: int, otherwise: str) -> None:
        if status:
            how = f"exited with status {status}" if status > 0 else "was stopped, or timed out"
            raise (MemadminError if status > 0 else Stopped)(
                f"{Path(self.words[0]).name} ({self.option}) {how}; {otherwise}",
                code="program-failed",
                hint="Its output is not shown, because it may hold a secret. Run the command "
                "yourself to see why it failed, and check that the secret manager is unlocked "
                "and has the item.",
            )


def _pour(data: bytes, descriptor: int) -> None:
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def _refuse_shell_syntax(command: str, option: str) -> None:
    """Refuse pipes, redirections and the like, which mean nothing without a shell.

    `tee a > b`, for example, would succeed and leave the secret in a file named `>`.
    """
    found = _SHELL_SYNTAX.search(_QUOTED.sub("-", command))
    if not found:
        return
    what = {"$": "a $variable", "\n": "a line break"}.get(found[0][0], found[0])
    if option.startswith("--") and "\n" not in command:
        in_double_quotes = re.sub(r'["$`\\]', r"\\\g<0>", f"sh -c {shlex.quote(command)}")
        example = f'{option} "{in_double_quotes}"'
    else:  # a variable or a setting may hold a password, and a hint cannot show a line break
        example = "sh -c 'YOUR COMMAND'"
    raise UsageError(
        f"{option} has {what} outside quotes, but no shell runs this command; nothing was changed",
        code="shell-syntax",
        hint=f"If it is plain text, put it in quotes. To use a shell, write: {example}",
    )
