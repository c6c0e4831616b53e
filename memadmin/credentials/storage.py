"""Reads and saves a registry where it is kept: in a file, or in a secret manager."""

import errno
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from memadmin.base import files, paths, program, textinput
from memadmin.base.allow import Allow
from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.base.program import Program
from memadmin.config import variables
from memadmin.credentials import edit_lock, validation
from memadmin.credentials.registry import Registry
from memadmin.credentials.validation import MAX_FILE_BYTES


class IfMissing(Enum):
    """What an edit does if it finds no registry."""

    REFUSE = auto()
    CREATE = auto()
    CREATE_UNSEEN = auto()  # even if it cannot see whether there is one to overwrite


@dataclass(frozen=True)
class Locked:
    """A registry that was read under its lock."""

    registry: Registry
    lock: Sequence[int]  # file descriptors that each command started by the edit must inherit


@dataclass(frozen=True)
class InFile:
    path: Path
    given_history: Path | None = None

    def __str__(self) -> str:
        return str(self.path)

    @property
    def history(self) -> Path:
        if self.given_history:
            return self.given_history
        if self.path.exists() and not self.path.is_file():  # a pipe, as in <(pass show ...)
            return _history_in_state_folder()
        return _history_beside(self.path.resolve())

    @property
    def full_name(self) -> str:
        return str(self.path.absolute())

    def read(self) -> bytes:
        try:
            return textinput.read_bytes(self.path, what="the registry", limit=MAX_FILE_BYTES)
        except MemadminError as error:
            if not os.path.lexists(self.path):
                error.hint = (
                    f"Check the path, or set {variables.source('MEMADMIN_REGISTRY')} to the "
                    "registry's file. If you have no registry yet, `memadmin token mint --create` "
                    "makes one."
                )
            raise

    def read_again(self) -> bytes | None:
        return self.read()

    @contextmanager
    def editing(self, if_missing: IfMissing) -> Iterator[Locked]:
        if not self.path.exists() and if_missing is IfMissing.REFUSE:
            setting = variables.source("MEMADMIN_REGISTRY")
            raise Refused(
                f"there is no registry at {self.path}; nothing was changed",
                code="no-registry",
                hint="If the Worker already has a registry, give its file with --registry FILE "
                f"or {setting}. If the Worker has none yet, add --create to `memadmin "
                "token mint`. Pushing a new registry locks out every credential that it lacks.",
            )
        if self.path.exists() and not self.path.is_file():
            raise UsageError(
                f"{self.path} is not a regular file, so an edit cannot be saved there",
                hint="Name a file, or give --registry-read and --registry-write.",
            )
        files.make_private_dir(self._lock_file.parent)
        with edit_lock.held(self._lock_file, what=str(self)) as held:
            yield Locked(self.load_or_start(), held)

    def unlocked(self, locked: Locked) -> AbstractContextManager[None]:
        return edit_lock.released(locked.lock, self._lock_file, what=str(self))

    def load_or_start(self) -> Registry:
        return validation.load(self.read()) if self.path.exists() else Registry()

    @property
    def _lock_file(self) -> Path:
        real = self.path.resolve()
        return real.with_name(f".{real.name}.lock")

    def check_can_save(self, locked: Locked, *, coming: Registry) -> None:
        """Check that the disk has room for `coming`, and that the file can be replaced."""
        try:
            with files.draft(self.path.resolve().parent) as (file, _):
                file.write(coming.text)
                files.close_durably(file)
            if self.path.exists():
                files.replace(self.path, self.read())
        except OSError as error:
            raise self._cannot_save(error) from None

    def save(self, registry: Registry, locked: Locked) -> None:
        try:
            files.replace(self.path, registry.text)
        except OSError as error:
            raise self._cannot_save(error) from None

    def _cannot_save(self, error: OSError) -> MemadminError:
        hint = "Check the permissions of the file and its folder, and the free space."
        if error.errno == errno.EBUSY:
            hint = (
                "The file seems to be mounted on its own, as with `docker run -v FILE:FILE`, so "
                "it cannot be replaced safely. Mount the folder that holds it instead."
            )
        return MemadminError(
            f"the registry {self.path} cannot be saved ({error.strerror}), and is unchanged",
            code="io-error",
            hint=hint,
        )

    def privacy_problems(self) -> Iterator[tuple[str, str]]:
        """Yield each way in which other people could read the file, with what to do about it."""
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
    """A registry that is read from stdin or by a command, and saved by a command."""

    stdin: bool
    reader: Program | None
    writer: Program | None
    given_history: Path | None = None

    @property
    def history(self) -> Path:
        return self.given_history or _history_in_state_folder()

    def __str__(self) -> str:
        if self.reader:
            return "the secret manager"
        return "the secret manager (not read back)" if self.writer else "stdin"

    @property
    def full_name(self) -> str:
        """The name for the history. It omits the command's arguments, which may hold a password."""
        assert self.writer
        return f"a secret manager ({Path(self.writer.words[0]).name})"

    def read(self) -> bytes:
        if self.stdin:
            return textinput.read_bytes("-", what="the registry", limit=MAX_FILE_BYTES)
        if self.reader:
            return self.reader.read(limit=MAX_FILE_BYTES, otherwise="nothing was changed")
        raise UsageError(
            "--registry-write is set, but nothing says how to read the registry",
            hint="Add --registry-read 'COMMAND', or give the registry on stdin with -.",
        )

    def read_again(self) -> bytes | None:
        """Return what is stored now, or None if the registry came from stdin and has no reader."""
        if not self.reader:
            return None
        return self.reader.read(limit=MAX_FILE_BYTES, otherwise="the edit was not saved")

    @contextmanager
    def editing(self, if_missing: IfMissing) -> Iterator[Locked]:
        if not self.writer:
            raise UsageError(
                "this edit has nowhere to be saved; nothing was changed",
                code="no-registry-write",
                hint="Add --registry-write 'COMMAND'. memadmin never prints an edited registry "
                "for a pipe to store, because a failed edit would then replace your registry "
                "with empty input.",
            )
        # One lock serves every manager, since two different commands may write the same item.
        lock = files.make_private_dir(variables.state_dir() / "locks") / "secret-manager.lock"
        with edit_lock.held(lock, what="a registry in a secret manager") as held:
            yield Locked(self._load_or_start(if_missing), held)

    def _load_or_start(self, if_missing: IfMissing) -> Registry:
        may_overwrite = if_missing is IfMissing.CREATE_UNSEEN
        try:
            data = self.read()
        except MemadminError as error:  # a locked vault and a missing item give the same failure
            if if_missing is IfMissing.REFUSE or self.stdin or error.code == "too-large":
                raise
            if may_overwrite:
                return Registry()
            if self.reader:
                error.hint += (
                    f" If the item does not exist yet, add --allow {Allow.OVERWRITE_REGISTRY}."
                )
                raise
            raise Allow.OVERWRITE_REGISTRY.refusal(
                "a new registry would replace whatever that item holds, which memadmin cannot "
                "read; nothing was changed",
                hint="If the item may hold a registry, add --registry-read 'COMMAND'.",
                to="create it if you are sure that it holds none",
            ) from None
        return validation.load(data)

    def check_can_save(self, locked: Locked, *, coming: Registry) -> None:
        """Check that the commands work by saving the registry unchanged, unless it is new."""
        if locked.registry.entries:
            self.save(locked.registry, locked)

    def save(self, registry: Registry, locked: Locked) -> None:
        assert self.writer
        self.writer.feed(
            registry.text,
            otherwise="the edit was not saved",
            inherit=locked.lock,
            must_read=not self.reader,  # reading back is the better check
        )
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

    def privacy_problems(self) -> Iterator[tuple[str, str]]:
        yield from ()


Location = InFile | InManager


def locate(
    file: str | None,
    *,
    read: str | None = None,
    write: str | None = None,
    history: str | None = None,
) -> Location:
    """Find the registry and its history. Options win over the environment or variables."""
    location = _locate_registry(file, read, write)
    if history == "":
        raise UsageError("--history is empty", hint="Give the file of the registry's history.")
    if history := history or variables.optional("MEMADMIN_HISTORY"):
        return replace(location, given_history=variables.data_path(history))
    usual_file = variables.optional("MEMADMIN_REGISTRY")
    if file == "-" and write is None and usual_file not in (None, "-"):
        # A copy of the usual registry is piped in, such as an earlier one from git.
        return replace(location, given_history=_locate_registry(None, None, None).history)
    return location


def _locate_registry(file: str | None, read: str | None, write: str | None) -> Location:
    if file is not None and (read is not None or (write is not None and file != "-")):
        raise UsageError(
            "the registry was given in two ways",
            hint="Use only one of these: a file; --registry-read with --registry-write; or - "
            "(stdin) with --registry-write.",
        )
    usual_file, usual_read, usual_write = (
        variables.optional(f"MEMADMIN_REGISTRY{end}") for end in ("", "_READ", "_WRITE")
    )
    if file is None and read is None and (write is None or usual_file == "-"):
        file = usual_file
        if file and usual_read:
            raise UsageError(
                "MEMADMIN_REGISTRY and MEMADMIN_REGISTRY_READ are both set", hint="Unset one."
            )
    if file is not None and file != "-":
        return InFile(variables.data_path(file))
    # The two variables belong together. If an option overrides one, ignore the other too. Otherwise
    # one registry could be read and a different one overwritten.
    if _overrides(read, usual_read) or _overrides(write, usual_write):
        usual_read = usual_write = None
    reader = _program(read, "--registry-read", usual_read, "MEMADMIN_REGISTRY_READ")
    writer = _program(write, "--registry-write", usual_write, "MEMADMIN_REGISTRY_WRITE")
    if file or reader or writer:
        return InManager(stdin=file == "-", reader=reader, writer=writer)
    return InFile(variables.default_registry())


def is_default(location: Location) -> bool:
    """Whether this is the registry file that is used when none is named."""
    if not paths.users_folder("data"):  # with no home folder, there is none
        return False
    return isinstance(location, InFile) and location.path == variables.default_registry()


def _history_beside(registry: Path) -> Path:
    return registry.with_name(registry.name.removesuffix(".json") + ".history.jsonl")


def _history_in_state_folder() -> Path:
    """The history of a registry that has no file to lie beside. Each environment has its own."""
    return _history_beside(variables.state_dir() / variables.default_registry_name())


def _overrides(command: str | None, usual: str | None) -> bool:
    return command is not None and usual not in (None, command)


def _program(command: str | None, option: str, usual: str | None, variable: str) -> Program | None:
    if command is not None:
        return Program.parse(command, option=option)
    return Program.parse(usual, option=variables.source(variable)) if usual else None
