"""`store show`: the text of one memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from unicodedata import normalize

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.base.words import some
from memadmin.jobs.owners import parts_of_user
from memadmin.jobs.session import Session
from memadmin.kinds.registry import Address
from memadmin.kinds.shared.files.format import bytes_of, text_of
from memadmin.kinds.store import Source
from memadmin.model.memory import Memory
from memadmin.model.record import Label, Record


@dataclass(frozen=True)
class ShowRequest:
    store: Address
    name: str
    profile: str | None
    user_id: str | None = None


@dataclass(frozen=True)
class Shown:
    store: str
    id: str
    label: Label
    text: str | None = field(repr=False)  # None if the record is not text
    file: bytes | None = field(repr=False)  # its exact bytes, if it is a file
    record: Record

    def to_json(self) -> dict[str, object]:
        return {
            "store": self.store,
            "id": self.id,
            "name": self.label.name,
            "session": self.label.session,
            "time": self.label.time and times.iso(self.label.time),
            "text": self.text,
            "fields": self.record.fields,
        }


def show(request: ShowRequest, session: Session) -> Shown:
    stores = session.opener.sources(request.store, profile=request.profile)()
    stores = parts_of_user(stores, request.user_id, session)
    found = [each for store in stores for each in _named(request.name, store, session)]
    if not found:
        raise MemadminError(
            f"{request.store} has no memory named {request.name}",
            code="not-found",
            hint="Give a path, a key or an id. `memadmin store list` prints them.",
        )
    if len(found) > 1:
        in_one_store = len({each.store for each in found}) == 1
        raise MemadminError(
            f"{len(found):,} memories are named {request.name}",
            code="ambiguous-name",
            hint=f"Give one of their ids: {some([each.id for each in found], most=20)}"
            if in_one_store
            else "They are in different profiles. Pick one with --profile or --user-id.",
        )
    return found[0]


def _named(name: str, store: Source, session: Session) -> list[Shown]:
    """Return the records of that name. Failing that, `NAME#2` is a record's second memory."""
    found = [_shown(store, record) for record in _records_named(name, store, session)]
    record_name, _, number = name.rpartition("#")
    if found or not (record_name and number.isdecimal()):
        return found
    return [
        Shown(store.identity, id, store.format.label(record), with_details(part), None, record)
        for record in _records_named(record_name, store, session)
        for id, part in store.site.named_parts(record)
        if isinstance(part, Memory) and id == f"{store.site.name_of(record)}#{number}"
    ]


def _records_named(name: str, store: Source, session: Session) -> Iterator[Record]:
    """Yield the record with that id. Failing that, read every record and compare its name."""
    ids = [listed.id for listed in store.list()]
    wanted = normalize("NFC", name)
    with_that_id = [name] if name in ids else [i for i in ids if normalize("NFC", i) == wanted]
    if with_that_id or store.format.ids_are_paths or store.traits.assigns_ids:
        yield from session.pool.read(store, with_that_id)
        return
    for record in session.pool.read(store, ids):
        name_matches = normalize("NFC", store.format.label(record).name) == wanted
        if name_matches and not store.site.derived_from(record):
            yield record


def _shown(store: Source, record: Record) -> Shown:
    file = bytes_of(record.fields) if store.format.ids_are_paths else None
    label = store.format.label(record)
    return Shown(store.identity, record.id, label, text_to_show(store, record), file, record)


def text_to_show(store: Source, record: Record) -> str | None:
    """Return None for a file that is not text."""
    if store.format.ids_are_paths:
        return text_of(record.fields)
    return "\n\n".join(map(with_details, store.site.memories(record)))


def with_details(memory: Memory) -> str:
    """Return the text, and then a line for each field that adds to its meaning."""
    if memory.path:  # a file's own front matter says the rest
        return memory.text
    details = [("scope", memory.scope), ("tags", ", ".join(memory.tags)), *memory.details]
    lines = [f"{label}: {value}" for label, value in details if value]
    return "\n".join([memory.text, "", *lines]) if lines else memory.text
