"""Every kind of store that an address can name. Nothing else looks at an address's prefix.

Each opener imports its store only when it is called, so that a command loads just what it uses.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from memadmin.base import paths
from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.profiles import check_name
from memadmin.config import variables
from memadmin.kinds.agent_memory.format import AGENT_MEMORY
from memadmin.kinds.claude_code.format import CLAUDE_CODE
from memadmin.kinds.langgraph.format import LANGGRAPH, is_namespace
from memadmin.kinds.mcp_memory.format import MCP_MEMORY
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.memedge.format import MEMEDGE
from memadmin.kinds.memory_tool.format import MEMORY_TOOL
from memadmin.kinds.monok.format import MONOK
from memadmin.kinds.openclaw.format import OPENCLAW
from memadmin.kinds.opencode.format import OPENCODE
from memadmin.kinds.store import Store
from memadmin.model.format import Format

if TYPE_CHECKING:
    from memadmin.jobs.opener import Opener

Access = Literal["read", "write", "delete"]  # each includes those before it


@dataclass(frozen=True)
class Kind:
    name: str
    form: str  # what follows the colon, as the help shows it
    help: str
    format: Format | None  # None for an archive, which can hold any
    open: Callable[["Opener", str, Access], Store] | None  # None for an archive
    is_path: bool = False  # whether what follows the colon is a path on this machine
    path_prefix: str = ""  # what may stand before that path, to give it another meaning
    has_fragment: bool = False  # whether a # after the path names a part of the store


@dataclass(frozen=True)
class Address:
    kind: Kind
    place: str  # what follows the colon

    def __str__(self) -> str:
        return f"{self.kind.name}:{self.place}"

    @property
    def path(self) -> Path:
        """The path in the address of a store on this machine."""
        place = split_fragment(self.place)[0] if self.kind.has_fragment else self.place
        return path_of(place.removeprefix(self.kind.path_prefix))

    def absolute(self) -> "Address":
        """Return an address that means the same from any working folder."""
        if not self.kind.is_path:
            return self
        prefix = self.kind.path_prefix if self.place.startswith(self.kind.path_prefix) else ""
        place = f"{prefix}{self.path.resolve()}"
        if self.kind.has_fragment and "#" in self.place + place:
            place += f"#{split_fragment(self.place)[1] or '*'}"
        return Address(self.kind, place)

    @property
    def is_archive(self) -> bool:
        return self.kind is ARCHIVE

    @property
    def is_at_cloudflare(self) -> bool:
        return self.kind is PROFILE

    @property
    def is_namespace(self) -> bool:
        return self.kind is PROFILE and "/" not in self.place


def parse_address(text: str) -> Address:
    name, colon, place = text.partition(":")
    if not colon:
        raise _no_prefix(text)
    if name not in KINDS:
        raise not_one_store(text)
    return Address(KINDS[name], place)


def archive_address(file: str) -> Address:
    """Return the address of an archive that was named by its file, with or without the prefix."""
    return Address(ARCHIVE, file.removeprefix(f"{ARCHIVE.name}:"))


def path_of(place: str) -> Path:
    if not place:
        raise UsageError("the address has no path", code="bad-address", hint=_forms())
    return paths.expand(place)  # a shell leaves the ~ of `monok:~/data` alone


def not_one_store(address: str) -> UsageError:
    shown = "that" if _may_hold_a_password(address) else repr(address)
    return UsageError(f"{shown} is not the address of one store", code="bad-address", hint=_forms())


def _no_prefix(text: str) -> UsageError:
    is_shown = text and not _may_hold_a_password(text)
    shown, example = (repr(text), text) if is_shown else ("a store's address", "FILE")
    return UsageError(
        f"{shown} needs a prefix that says what kind of store it is, such as archive:{example} "
        "for a backup",
        code="bad-address",
        hint=_forms(),
    )


def _may_hold_a_password(address: str) -> bool:
    return bool(re.search(r"[=@]|//", address))


def _forms() -> str:
    *others, last = (f"{kind.name}:{kind.form}" for kind in KINDS.values())
    return f"Give {', '.join(others)} or {last}."


def _open_profile(opener: "Opener", place: str, access: Access) -> Store:
    namespace, slash, name = place.partition("/")
    if not slash:
        raise not_one_store(f"{PROFILE.name}:{place}")
    names = check_name(namespace, "namespace"), check_name(name, "profile")
    return opener.profile(*names, read_twice=access == "read")


def _open_worker(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.agent_memory.store import AgentMemoryStore
    from memadmin.net.worker import Worker, credential_from_environment

    url, _, variable = place.partition("#")
    credential = credential_from_environment(_variable_name(variable))
    application = variables.text("MEMORY_APPLICATION").strip()
    worker = Worker(url, credential, opener.settings, application=application)
    opener.callback(worker.transport.close)
    permissions = ("read", "write", "delete")
    worker.require(*permissions[: permissions.index(access) + 1])
    store = AgentMemoryStore(worker, profile=None, read_twice=access == "read")
    store.check_right_to_delete = lambda: worker.require(*permissions)
    store.identity_prefix = f"worker:{worker.transport.base_url} ("
    return store


def _open_monok(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.shared.files.store import FolderStore

    if place.rstrip("/").rpartition("/")[2] in (".", ".."):
        raise not_one_store(f"monok:{place}")
    return FolderStore(path_of(place), MONOK, may_create=access != "read")


def _open_memory_tool(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.shared.files.store import FolderStore

    return FolderStore(path_of(place), MEMORY_TOOL, may_create=access != "read")


def _open_memedge(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.memedge.store import MemedgeStore

    return MemedgeStore(path_of(place), may_create=access != "read")


def _open_opencode(opener: "Opener", place: str, access: Access) -> Store:
    variable = _variable_name(place) or "OC_MEMORY_DATABASE_URL"
    with _needing_psycopg("OpenCode Memory"):
        from memadmin.kinds.opencode.store import OpenCodeStore
    return OpenCodeStore(variable, may_create=access != "read", timeout=opener.settings.timeout)


def _open_claude_code(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.claude_code.projects import memory_folder
    from memadmin.kinds.claude_code.store import ClaudeCodeStore

    is_project = place.startswith("#")
    path = memory_folder(path_of(place[1:])) if is_project else path_of(place)
    return ClaudeCodeStore(path, may_create=access != "read", with_parents=is_project)


def _open_openclaw(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.openclaw.store import OpenClawStore

    return OpenClawStore(path_of(place), may_create=access != "read")


def _open_mcp_memory(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.mcp_memory.store import McpMemoryStore

    return McpMemoryStore(path_of(place), may_create=access != "read")


def _open_mem0(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.mem0.local_qdrant import QdrantTables

    folder, fragment = split_fragment(place)
    collection, user = _collection_and_user(fragment)
    lock = opener.qdrant_lock(path_of(folder))
    tables = QdrantTables(lock, collection, may_create=access != "read")
    return opener.vector_store(tables, user, access)


def _open_mem0_postgres(opener: "Opener", place: str, access: Access) -> Store:
    with _needing_psycopg("Mem0 on PostgreSQL"):
        from memadmin.kinds.mem0.postgres import Mem0PostgresTables

    variable, fragment = _variable_and_fragment(place)
    collection, user = _collection_and_user(fragment)
    tables = Mem0PostgresTables(
        variable, collection, may_create=access != "read", timeout=opener.settings.timeout
    )
    return opener.vector_store(tables, user, access)


def _open_langgraph(opener: "Opener", place: str, access: Access) -> Store:
    from memadmin.kinds.langgraph.sqlite import LangGraphSqliteTables

    file, fragment = split_fragment(place)
    namespace = _langgraph_namespace(fragment)
    tables = LangGraphSqliteTables(path_of(file), may_create=access != "read")
    return opener.vector_store(tables, namespace, access)


def _open_langgraph_postgres(opener: "Opener", place: str, access: Access) -> Store:
    with _needing_psycopg("LangGraph on PostgreSQL"):
        from memadmin.kinds.langgraph.postgres import LangGraphPostgresTables

    variable, fragment = _variable_and_fragment(place)
    namespace = _langgraph_namespace(fragment)
    tables = LangGraphPostgresTables(
        variable, may_create=access != "read", timeout=opener.settings.timeout
    )
    return opener.vector_store(tables, namespace, access)


def split_fragment(place: str) -> tuple[str, str | None]:
    """Split at the last #. The fragment `*` means none, for a path that itself has a # in it."""
    before, found, fragment = place.rpartition("#")
    return (before, None if fragment == "*" else fragment) if found else (place, None)


def _variable_and_fragment(place: str) -> tuple[str, str | None]:
    variable, fragment = split_fragment(place)
    if not variable:
        raise UsageError("the address names no variable", code="bad-address", hint=_forms())
    return _variable_name(variable), fragment


def _collection_and_user(fragment: str | None) -> tuple[str | None, str | None]:
    collection, slash, user = (fragment or "").partition("/")
    if slash and not (user.isprintable() and re.fullmatch(r"\S+", user)):
        raise UsageError(  # an empty one is refused, since `#mem0/$USER_ID` must not mean everyone
            f"{user!r} is not a Mem0 user id",
            code="bad-address",
            hint="End the address with #COLLECTION/USER. A user id has no spaces.",
        )
    return collection or None, user or None


def _langgraph_namespace(fragment: str | None) -> str | None:
    if fragment is not None and not (fragment.isprintable() and is_namespace(fragment)):
        raise UsageError(
            f"{fragment!r} is not a LangGraph namespace",
            code="bad-address",
            hint="Join its labels with dots, as in #memories.ines. For the whole store, leave the "
            "# out, or give #* if the path itself has a # in it.",
        )
    return fragment


@contextmanager
def _needing_psycopg(program: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise MemadminError(
            f"{program} needs psycopg, which is not installed",
            code="missing-extra",
            hint="Install memadmin with its postgres extra: pip install '.[postgres]' in a clone.",
        ) from None


def _variable_name(name: str) -> str:
    if name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise UsageError(  # the message omits the name, which may be the secret itself
            "the address must end in the name of a variable, not in its value",
            code="bad-address",
            hint="Export the secret, then name its variable, as in opencode:VARIABLE or "
            "worker:URL#VARIABLE.",
        )
    return name


PROFILE = Kind(
    "agent-memory",
    "NAMESPACE/PROFILE",
    "an Agent Memory profile; leave out /PROFILE for a whole namespace",
    AGENT_MEMORY,
    _open_profile,
)
ARCHIVE = Kind(
    "archive", "FILE|DIR|-", "a backup, or the newest in a folder", None, None, is_path=True
)
KINDS = {
    kind.name: kind
    for kind in (
        PROFILE,
        Kind(
            "worker",
            "URL[#VARIABLE]",
            "the profile that the token in MEMORY_PAT or VARIABLE opens",
            AGENT_MEMORY,
            _open_worker,
        ),
        Kind(
            "monok",
            "BASE/USER",
            "one user's folder of monok-memory",
            MONOK,
            _open_monok,
            is_path=True,
        ),
        Kind(
            "memory-tool",
            "DIR",
            "a folder of the memory tool",
            MEMORY_TOOL,
            _open_memory_tool,
            is_path=True,
        ),
        Kind("memedge", "FILE", "a SQLite file of Memedge", MEMEDGE, _open_memedge, is_path=True),
        Kind(
            "opencode",
            "[VARIABLE]",
            "OpenCode Memory, at the URL in OC_MEMORY_DATABASE_URL or VARIABLE",
            OPENCODE,
            _open_opencode,
        ),
        Kind(
            "claude-code",
            "DIR",
            "a Claude Code memory folder; give #PROJECT for that project's folder",
            CLAUDE_CODE,
            _open_claude_code,
            is_path=True,
            path_prefix="#",
        ),
        Kind(
            "openclaw",
            "WORKSPACE",
            "the memory files of an OpenClaw workspace",
            OPENCLAW,
            _open_openclaw,
            is_path=True,
        ),
        Kind(
            "mcp-memory",
            "FILE",
            "the graph of the MCP memory server",
            MCP_MEMORY,
            _open_mcp_memory,
            is_path=True,
        ),
        Kind(
            "mem0",
            "DIR[#COLLECTION[/USER]]",
            "Mem0's local Qdrant folder",
            MEM0,
            _open_mem0,
            is_path=True,
            has_fragment=True,
        ),
        Kind(
            "mem0-postgres",
            "VARIABLE[#COLLECTION[/USER]]",
            "Mem0 on pgvector",
            MEM0,
            _open_mem0_postgres,
        ),
        Kind(
            "langgraph",
            "FILE[#NAMESPACE]",
            "a LangGraph store in SQLite",
            LANGGRAPH,
            _open_langgraph,
            is_path=True,
            has_fragment=True,
        ),
        Kind(
            "langgraph-postgres",
            "VARIABLE[#NAMESPACE]",
            "a LangGraph store in PostgreSQL",
            LANGGRAPH,
            _open_langgraph_postgres,
        ),
        ARCHIVE,
    )
}
FORMATS = {kind.format.name: kind.format for kind in KINDS.values() if kind.format}
