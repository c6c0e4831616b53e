"""Where a registry lives: in a file, or in a secret manager."""

import hashlib
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from memadmin import files, textinput
from memadmin.credentials import program, validation
from memadmin.credentials.program import Program
from memadmin.credentials.registry import Registry
from memadmin.credentials.validation import MAX_FILE_BYTES
from memadmin.errors import MemadminError, Refused, UsageError

_LOCK_WAIT_SECONDS = 120


@dataclass(frozen=True)
class InFile:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def read(self) -> bytes:
        return textinput.read_bytes(self.path, what="the registry", limit=MAX_FILE_BYTES)

    @contextmanager
    def editing(self, *, create: bool) -> Iterator[Registry]:
        if not self.path.exists() and not create:
            raise Refused(
                f"there is no registry at {self.path}; nothing was changed",
                code="no-registry",
                hint="Name the real one. Only if the Worker has none yet, start one with "
                "`token mint --create`: a fresh registry locks out every key that it lacks.",
            )
        real = self.path.resolve()
        lock = files.make_private_dir(real.parent) / f".{real.name}.lock"
        with files.locked(lock, what=str(self), wait=_LOCK_WAIT_SECONDS):
            with files.draft(real.parent):  # prove that it can be saved before a secret is made
                registry = validation.load(self.read()) if real.exists() else Registry()
            yield registry

    def save(self, registry: Registry) -> None:
        files.replace(self.path, registry.text)

    def exposures(self) -> Iterator[tuple[str, str]]:
        """Ways in which others could come to see it, each with its remedy."""
        real = self.path.resolve()
        if not real.is_file():
            return
        if os.name == "posix" and real.stat().st_mode & 0o044:
            yield f"{self.path} is readable by others", "Run chmod 600 on it."
        git = program.find("git")
        if git and any((folder / ".git").exists() for folder in real.parents):
            # A repository's settings can name a file monitor to run, so that is switched off.
            ask = [git, "-c", "core.fsmonitor=false", "check-ignore", "-q", f"./{real.name}"]
            if subprocess.run(ask, cwd=real.parent, capture_output=True).returncode == 1:
                problem = f"{self.path} is in a git work tree and is not ignored"
                yield problem, "Move it, or add it to .gitignore."


@dataclass(frozen=True)
class InManager:
    stdin: bool
    reader: Program | None
    writer: Program | None

    def __str__(self) -> str:
        return "the secret manager" if self.reader or self.writer else "stdin"

    def read(self) -> bytes:
        if self.reader:
            return self.reader.read(limit=MAX_FILE_BYTES, otherwise="nothing was changed")
        if self.stdin:
            return textinput.read_bytes("-", what="the registry", limit=MAX_FILE_BYTES)
        raise UsageError(
            "--registry-write is set, but nothing says how to read the registry",
            hint="Add --registry-read 'COMMAND', or give the registry on stdin with -.",
        )

    @contextmanager
    def editing(self, *, create: bool) -> Iterator[Registry]:
        if not self.writer:
            raise UsageError(
                "this edit has nowhere to be saved; nothing was changed",
                code="no-registry-write",
                hint="Add --registry-write 'COMMAND'. An edit never prints the registry: if it "
                "failed, the next stage of a pipe would store nothing in the registry's place.",
            )
        name = hashlib.sha256(repr(self.writer.words).encode()).hexdigest()[:16]
        lock = files.make_private_dir(files.state_dir() / "locks") / f"registry-{name}"
        with files.locked(lock, what="the registry", wait=_LOCK_WAIT_SECONDS):
            if create and not (self.reader or self.stdin):
                yield Registry()
                return
            try:
                data = self.read()
            except MemadminError as error:
                if create:  # a locked vault fails just as a missing item does
                    error.hint += " To start a new registry, give --registry-write alone."
                raise
            yield validation.load(data)

    def save(self, registry: Registry) -> None:
        assert self.writer
        self.writer.feed(registry.text, otherwise="the edit was not saved")
        if self.reader:
            stored = self.reader.read(limit=MAX_FILE_BYTES, otherwise="the edit may not be saved")
            if (
                textinput.decode(stored, what="the registry read back").strip().encode()
                != registry.text
            ):
                raise MemadminError(
                    "the registry read back is not the one that was just written",
                    code="read-back-differs",
                    hint="Check that --registry-read and --registry-write name the same item, "
                    "and that nobody else is editing it. Do not push until they agree.",
                )

    def exposures(self) -> Iterator[tuple[str, str]]:
        yield from ()


Home = InFile | InManager


def locate(file: str | None, *, read: str | None = None, write: str | None = None) -> Home:
    """Arguments come before variables, and variables before the default file."""
    if file is not None and (read is not None or (write is not None and file != "-")):
        raise UsageError(
            "the registry was given in two ways",
            hint="Give a file, or - with --registry-write, or --registry-read with it.",
        )
    if file is None and read is None and write is None:
        file = os.environ.get("MEMADMIN_REGISTRY") or None
        if file and os.environ.get("MEMADMIN_REGISTRY_READ"):
            raise UsageError(
                "MEMADMIN_REGISTRY and MEMADMIN_REGISTRY_READ are both set", hint="Unset one."
            )
    if file is not None and file != "-":
        return InFile(Path(file))
    reader = None if file else _program(read, "--registry-read", "MEMADMIN_REGISTRY_READ")
    writer = _program(write, "--registry-write", "MEMADMIN_REGISTRY_WRITE")
    if file or reader or writer:
        return InManager(stdin=file == "-", reader=reader, writer=writer)
    return default_home()


def default_home() -> InFile:
    return InFile(platformdirs.user_data_path("memadmin") / "registry.json")


def _program(command: str | None, option: str, variable: str) -> Program | None:
    if command is not None:
        return Program.parse(command, option=option)
    return (
        Program.parse(os.environ[variable], option=variable) if os.environ.get(variable) else None
    )
