"""Every kind of store that an address can name. Nothing else imports a kind, or tests its name."""

import re
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from memadmin.base.errors import UsageError
from memadmin.kinds.address_parts import bad_address, path_of, split_fragment
from memadmin.kinds.kind import Groups, Kind
from memadmin.kinds.opening import Access, Opening, Resources
from memadmin.kinds.shared.instructions import INSTRUCTIONS
from memadmin.kinds.store import Store, not_a_store, require_parent
from memadmin.model.format import Format
from memadmin.model.store_names import kind_in

# One line for each kind, in the order of the help: its package, and its declaration there.
_DECLARATIONS = (
    "agent_memory:KIND",
    "agent_memory:WORKER_KIND",
    "monok:KIND",
    "memory_tool:KIND",
    "memedge:KIND",
    "opencode:KIND",
    "claude_code:KIND",
    "openclaw:KIND",
    "hermes:KIND",
    "codex:KIND",
    "mcp_memory:KIND",
    "mem0:KIND",
    "mem0:POSTGRES_KIND",
    "mem0:QDRANT_KIND",
    "mem0:SQLITE_KIND",
    "langgraph:KIND",
    "langgraph:POSTGRES_KIND",
    "table:KIND",
)
_DECLARED: list[Kind] = [resolve_name(f"memadmin.kinds.{each}") for each in _DECLARATIONS]

STORE = "store"  # what messages call one of the many in `machine:` or a hub

# These three hold stores of any kind, so each is opened a layer above, in a package of its name.
MACHINE = Kind(
    name="machine",
    form="[NAME]",
    help="all your stores on this machine, or the one of that name",
    format=None,
    open=None,
    groups=Groups(is_named_by=lambda place: not place, open=None, noun=STORE, separator=""),
)
HUB = Kind(
    name="hub",
    form="DIR[#NAME]",
    help="a folder of many stores, which machines share",
    format=None,
    open=None,
    is_path=True,
    has_fragment=True,
    groups=Groups(lambda place: not split_fragment(place)[1], None, noun=STORE, separator="#"),
)
ARCHIVE = Kind(
    name="archive",
    form="FILE|DIR|-",
    help="a backup, or the newest in a folder",
    format=None,
    open=None,
    is_path=True,
)

KINDS = {kind.name: kind for kind in (*_DECLARED, MACHINE, HUB, ARCHIVE)}
PLAIN_FOLDER = KINDS["memory-tool"]  # it takes any file as it is
_FORMATS_BY_KIND = {kind.name: kind.format for kind in _DECLARED if kind.format}
_FORMATS_BY_KIND[INSTRUCTIONS.name] = INSTRUCTIONS
FORMATS = {format.name: format for format in _FORMATS_BY_KIND.values()}  # as in archives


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
    def is_namespace(self) -> bool:
        """Whether it names many live stores. See `Kind.groups`."""
        return self.kind.groups is not None and self.kind.groups.is_named_by(self.place)

    @property
    def holds_any_kind(self) -> bool:
        """Whether it is `machine:` or a hub, or one store of those."""
        return self.kind in (MACHINE, HUB)

    def member(self, name: str) -> "Address":
        """Return the address of one of the many stores that this one names."""
        assert self.kind.groups
        place = self.place.removesuffix("#*") if self.kind.has_fragment else self.place
        return Address(self.kind, place + self.kind.groups.separator + name)


def parse_address(text: str) -> Address:
    name, colon, place = text.partition(":")
    if not colon:
        raise _no_prefix(text)
    if name not in KINDS:
        raise _not_one_store(text)
    return Address(KINDS[name], place)


def noun_for(*addresses: Address) -> str:
    """Return what messages call one of the many stores at these addresses."""
    return next((each.kind.groups.noun for each in addresses if each.kind.groups), "profile")


def is_store_name(name: str) -> bool:
    """Whether a store in `machine:` or a hub can have this name."""
    return kind_in(name) in _FORMATS_BY_KIND and "\0" not in name


def format_in_name(name: str) -> Format:
    """Return the format of a store in `machine:` or a hub."""
    if not is_store_name(name):
        raise bad_address(
            f"{name!r} is not the name of a store on a machine or in a hub",
            "`memadmin store inspect machine:` lists this machine's names.",
        )
    return _FORMATS_BY_KIND[kind_in(name)]


def archive_address(file: str) -> Address:
    """Return the address of an archive that was named by its file, with or without the prefix."""
    return Address(ARCHIVE, file.removeprefix(f"{ARCHIVE.name}:"))


def open_store(address: Address, access: Access, resources: Resources) -> Store:
    """Open the one live store that an address names. It is closed along with `resources`."""
    if address.is_archive:
        raise UsageError("an archive is read-only", hint="Make one with `store backup`.")
    if address.is_namespace or address.kind.open is None:
        raise _not_one_store(str(address))
    store = address.kind.open(Opening(address.place, access, resources))
    resources.callback(store.close)
    store.address = str(address.absolute())
    prefix = address.kind.path_prefix
    if store.path and not (prefix and address.place.startswith(prefix)):  # the user typed that path
        require_parent(store.path)
    if address.kind.takes_any_folder and store.path:
        _refuse_another_kinds_folder(store.path)
    return store


def _refuse_another_kinds_folder(folder: Path) -> None:
    for kind in _DECLARED:
        if kind.recognises and kind.recognises(folder):
            raise not_a_store(f"{folder} is {kind.help}", f"Give it as {kind.name}:{kind.form}.")


def _not_one_store(address: str) -> UsageError:
    shown = "that" if _may_hold_a_password(address) else repr(address)
    return bad_address(f"{shown} is not the address of one store", _forms())


def _no_prefix(text: str) -> UsageError:
    is_shown = text and not _may_hold_a_password(text)
    shown, example = (repr(text), text) if is_shown else ("a store's address", "FILE")
    return bad_address(
        f"{shown} needs a prefix that says what kind of store it is, such as archive:{example} "
        "for a backup",
        _forms(),
    )


def _may_hold_a_password(address: str) -> bool:
    return bool(re.search(r"[=@]|//", address))


def _forms() -> str:
    *others, last = (f"{kind.name}:{kind.form}" for kind in KINDS.values())
    return f"Give {', '.join(others)} or {last}."


def format_of(identity: str) -> Format | None:
    """Return the format of the store that the journal knows by this identity, if that shows it."""
    kind = KINDS.get(identity.partition(":")[0])
    return kind.format if kind else None
