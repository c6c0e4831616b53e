"""Turns addresses such as `monok:data/1` into open stores."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.profiles import check_name
from memadmin.base.words import some
from memadmin.config import variables
from memadmin.formats.catalogue import MEMORY_TOOL, MONOK
from memadmin.net.cloudflare import Cloudflare, CloudflareProfile
from memadmin.net.transport import Settings
from memadmin.net.worker import Worker, credential_from_environment
from memadmin.stores.agent_memory import AgentMemoryStore
from memadmin.stores.base import Source, Store, not_a_store
from memadmin.stores.folder import FolderStore
from memadmin.stores.memedge import MemedgeStore

if TYPE_CHECKING:
    from memadmin.stores.archive import Archive

_FORMS = (
    "agent-memory:NAMESPACE/PROFILE, worker:URL, monok:BASE/USER, memory-tool:DIR, memedge:FILE, "
    "opencode: or archive:FILE"
)


class Opener(ExitStack):
    """Opens stores for one run, with one Cloudflare client among them, and closes them after."""

    def __init__(self, settings: Settings, passphrase: Callable[[], str]) -> None:
        super().__init__()
        self.archives: list[Archive] = []
        self._settings = settings
        self._passphrase = passphrase

    @cached_property
    def cloudflare(self) -> Cloudflare:
        api = Cloudflare(self._settings)
        self.callback(api.transport.close)
        return api

    def profile(self, namespace: str, name: str, *, read_twice: bool = False) -> AgentMemoryStore:
        api = CloudflareProfile(self.cloudflare, namespace, name)
        return AgentMemoryStore(api, profile=name, read_twice=read_twice)

    def archive(self, path: Path) -> "Archive":
        from memadmin.stores.archive import Archive  # late, as its ciphers take 7 MB

        self.archives.append(Archive(path, self._passphrase))
        self.callback(self.archives[-1].close)
        return self.archives[-1]

    def sources(self, address: str, *, profile: str | None = None) -> Callable[[], list[Source]]:
        """What an address covers, which for a namespace may differ each time it is asked."""
        kind, _, place = address.partition(":")
        if kind == "agent-memory" and "/" not in place:
            namespace = check_name(place, "namespace")
            return lambda: [
                self.profile(namespace, name)
                for name in ([profile] if profile else self.cloudflare.profile_names(namespace))
            ]
        found = (
            self._sections(place, profile)
            if kind == "archive"
            else [self._store(address, ("read",))]
        )
        return lambda: list(found)

    def source(self, address: str, *, profile: str | None = None) -> Source:
        kind, _, place = address.partition(":")
        if kind != "archive":
            return self._store(address, ("read",))
        first, *others = sections = self._sections(place, profile)
        if others:
            raise UsageError(
                f"the archive holds several profiles: {some([str(s.profile) for s in sections])}",
                code="which-profile",
                hint="Pick one with --profile. `memadmin store inspect` lists them all.",
            )
        return first

    def target(self, address: str, *, deletes: bool = False) -> Store:
        if address.startswith("archive:"):
            raise UsageError("an archive is read-only", hint="Make one with `store backup`.")
        return self._store(address, ("read", "write", "delete") if deletes else ("read", "write"))

    def _sections(self, place: str, profile: str | None) -> list[Source]:
        archive = self.archive(_path(place))
        found: list[Source] = [s for s in archive.sections if profile in (None, s.profile)]
        if not found:
            held = some([section.profile for section in archive.sections if section.profile])
            raise not_a_store(
                f"the archive has no profile {profile}",
                f"It holds {held}." if held else "It holds one store, so drop --profile.",
            )
        return found

    def _store(self, address: str, permissions: tuple[str, ...]) -> Store:
        kind, colon, place = address.partition(":")
        may_create = "write" in permissions
        store: Store
        match kind + colon:
            case "agent-memory:" if "/" in place:
                namespace, _, name = place.partition("/")
                names = check_name(namespace, "namespace"), check_name(name, "profile")
                store = self.profile(*names, read_twice=not may_create)
            case "worker:":
                store = self._worker(place, permissions)
            case "monok:" if place.rstrip("/").rpartition("/")[2] not in (".", ".."):
                store = FolderStore(_path(place), MONOK, may_create=may_create)
            case "memory-tool:":
                store = FolderStore(_path(place), MEMORY_TOOL, may_create=may_create)
            case "memedge:":
                store = MemedgeStore(_path(place), may_create=may_create)
            case "opencode:":
                store = _opencode(_variable(place) or "OC_MEMORY_DATABASE_URL", may_create)
            case _:
                may_hold_a_password = re.search(r"[=@]|//", address)
                shown = "that" if may_hold_a_password else repr(address)
                raise UsageError(
                    f"{shown} is not the address of one store",
                    code="bad-address",
                    hint=f"Give {_FORMS}.",
                )
        self.callback(store.close)
        return store

    def _worker(self, place: str, permissions: tuple[str, ...]) -> Store:
        url, _, variable = place.partition("#")
        credential = credential_from_environment(_variable(variable))
        application = variables.text("MEMORY_APPLICATION").strip()
        worker = Worker(url, credential, self._settings, application=application)
        self.callback(worker.transport.close)
        worker.require(*permissions)
        return AgentMemoryStore(worker, profile=None, read_twice="write" not in permissions)


def _path(place: str) -> Path:
    if not place:
        raise UsageError("the address has no path", code="bad-address", hint=f"Give {_FORMS}.")
    return Path(place).expanduser()  # a shell leaves the ~ of `monok:~/data` alone


def _variable(name: str) -> str:
    if name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise UsageError(  # not quoted: it may be the secret itself
            "the address must end in the name of a variable, not in its value",
            code="bad-address",
            hint="Export the secret, then give opencode:VARIABLE or worker:URL#VARIABLE.",
        )
    return name


def _opencode(variable: str, may_create: bool) -> Store:
    try:
        from memadmin.stores.opencode import OpenCodeStore
    except ImportError:
        raise MemadminError(
            "OpenCode Memory needs psycopg, which is not installed",
            code="missing-extra",
            hint="Install memadmin with its postgres extra: pip install '.[postgres]' in a clone.",
        ) from None
    return OpenCodeStore(variable, may_create=may_create)
