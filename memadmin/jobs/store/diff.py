"""`store diff`: what is in only one of two stores."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Literal

from memadmin.base import times
from memadmin.base.words import count, some
from memadmin.jobs.for_each import Run, for_each
from memadmin.jobs.opener import only_store
from memadmin.jobs.owners import stores_of_user
from memadmin.jobs.session import Session
from memadmin.jobs.store import namespaces
from memadmin.jobs.store.filtering import filtered
from memadmin.jobs.store.namespaces import Pair
from memadmin.jobs.store.text_changes import TextChange, Version, text_changes, versions_in
from memadmin.jobs.store.vector_checks import compare_vectors
from memadmin.kinds.registry import Address
from memadmin.kinds.store import Listed, ListOptions, Scan, Source
from memadmin.model.comparing import Entry, text_entries, unmatched
from memadmin.model.format import Format
from memadmin.model.overview import Overview
from memadmin.model.owner import Owner, no_owners
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.spellings import Spellings
from memadmin.transfer.filtered.rules import Filter
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan.refusals import empty_source
from memadmin.transfer.workers import Pool


@dataclass(frozen=True)
class DiffRequest:
    a: Address
    b: Address
    profile: str | None
    include_expired: bool
    selection: Selection = field(default_factory=Selection)
    with_text: bool = False


@dataclass(frozen=True)
class Difference:
    a: str  # the identities of the stores
    b: str
    compared: Literal["records", "text"]
    in_both: int
    only_in_a: list[str]
    only_in_b: list[str]
    expired: list[str]  # these are in only one store, but do not count as a difference
    tool_files: list[str]  # not compared
    changes: list[TextChange] | None  # only with --text

    @property
    def same(self) -> bool:
        return not (self.only_in_a or self.only_in_b)

    @property
    def changed(self) -> list[str]:
        """What both stores have, with different contents. It is in both lists of names."""
        return sorted({*self.only_in_a} & {*self.only_in_b})

    @property
    def missing_from_b(self) -> list[str]:
        return _without(self.only_in_a, self.only_in_b)

    @property
    def missing_from_a(self) -> list[str]:
        return _without(self.only_in_b, self.only_in_a)

    def to_json(self) -> dict[str, object]:
        return {
            "a": self.a,
            "b": self.b,
            "same": self.same,
            "compared": self.compared,
            "inBoth": self.in_both,
            "onlyInACount": len(self.only_in_a),
            "onlyInBCount": len(self.only_in_b),
            "onlyInA": self.only_in_a,
            "onlyInB": self.only_in_b,
            "expired": self.expired,
            "toolFiles": self.tool_files,
        } | ({} if self.changes is None else {"changes": [e.to_json() for e in self.changes]})


def _without(names: Sequence[str], others: Sequence[str]) -> list[str]:
    unwanted = set(others)
    return [each for each in names if each not in unwanted]


def compare(request: DiffRequest, session: Session) -> Difference | list[Run[Difference]]:
    """Compare two stores, or each pair of profiles of two namespaces or their archives."""
    addresses = request.a, request.b
    sides = [session.opener.sources(each, profile=request.profile)() for each in addresses]
    has_profiles = [
        address.is_namespace or (address.is_archive and all(store.profile for store in stores))
        for address, stores in zip(addresses, sides, strict=True)
    ]
    whole_namespaces = [each for each in addresses if each.is_namespace and not request.profile]
    if not all(has_profiles) and whole_namespaces:
        raise namespaces.not_a_namespace(whole_namespaces[0])
    if all(has_profiles) and request.selection.user_id:
        theirs = stores_of_user([*sides[0], *sides[1]], request.selection.user_id, session)
        sides = [[store for store in stores if store in theirs] for stores in sides]
        return _compare_profiles(sides, request, session)
    if all(has_profiles) and (whole_namespaces or any(len(stores) > 1 for stores in sides)):
        return _compare_profiles(sides, request, session)
    a, b = (_side_to_compare(each, request.selection.user_id, session) for each in sides)
    return _compare_stores(a, b, request, session, warns_if_empty=True)


def _side_to_compare(stores: list[Source], user_id: str | None, session: Session) -> Source:
    return only_store(stores_of_user(stores, user_id, session) if len(stores) > 1 else stores)


def _compare_profiles(
    sides: Sequence[Sequence[Source]], request: DiffRequest, session: Session
) -> list[Run[Difference]]:
    in_a, in_b = ({str(store.profile): store for store in stores} for stores in sides)
    if not (in_a or in_b):
        raise namespaces.no_profiles(request.a)
    pairs: list[Pair[Source]] = [
        Pair(
            name,
            in_a.get(name, _MissingProfile(request.a, name, store.format)),
            in_b.get(name, _MissingProfile(request.b, name, store.format)),
        )
        for name, store in sorted((in_a | in_b).items())
    ]

    def compare_pair(pair: Pair[Source]) -> Difference:
        return _compare_stores(pair.source, pair.target, request, session, warns_if_empty=False)

    return for_each(pairs, compare_pair, session, skip_empty=True)


class _MissingProfile(Source):
    """A profile that only the other side has."""

    def __init__(self, namespace: Address, profile: str, format: Format) -> None:
        self.format, self._owner = format, Owner.of_profile(profile)
        self._identity = f"{namespace} (which has no profile {profile})"

    @property
    def identity(self) -> str:
        return self._identity

    @property
    def owner(self) -> Owner | None:
        return self._owner

    def _scan(self, options: ListOptions) -> Scan:
        yield from ()
        return Overview()

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        yield from ()


def _compare_stores(
    whole_a: Source,
    whole_b: Source,
    request: DiffRequest,
    session: Session,
    *,
    warns_if_empty: bool,
) -> Difference:
    """Compare stores of one format record by record, and others by their memories' text.

    Two Mem0 users or LangGraph namespaces are compared by text too, because a row gets a new id
    when it moves between them.
    """
    partitions = {each.vectors.partition for each in (whole_a, whole_b) if each.vectors}
    are_two_users = len(partitions - {None}) == 2
    by_text = whole_a.format is not whole_b.format or are_two_users
    rules = Filter(request.selection, without_tool_files=by_text, must_match=False)
    # One person's part of a store can be compared with a personal store, which names no owner.
    personal = replace(rules, selection=request.selection.for_any_owner)
    rules_of = [
        rules if each.format.owner or each.owner else personal for each in (whole_a, whole_b)
    ]
    if request.selection.user_id and rules not in rules_of:
        raise no_owners(whole_a.identity)
    a, b = (
        _Side(filtered(store, its_rules, session), session.pool, by_text=by_text)
        for store, its_rules in zip((whole_a, whole_b), rules_of, strict=True)
    )
    _refuse_if_both_empty(a, b)
    for side in (a, b):
        is_empty = not (side.entries or side.store.held_back)
        if warns_if_empty and side.store.traits.assigns_ids and is_empty:  # else it must exist
            session.warn(f"{side.store.identity} is empty or does not exist.")
    if not by_text and whole_a.format.ids_are_paths:
        a.entries = _spelled_like(b.entries, a.entries, whole_a, session.pool)
    only_in_a, only_in_b = b.lacks(a.entries), a.lacks(b.entries)
    if not by_text and whole_a.format.has_vectors:
        lost_in_b, lost_in_a = _with_a_vector_on_one_side(a, b, session)
        only_in_a, only_in_b = only_in_a + lost_in_b, only_in_b + lost_in_a
    matched = {entry.hashes[0] for entry in a.entries if entry.is_memory}
    matched -= {entry.hashes[0] for entry in only_in_a}
    live_a, expired_a = a.split_expired(only_in_a, include_expired=request.include_expired)
    live_b, expired_b = b.split_expired(only_in_b, include_expired=request.include_expired)
    changes = None
    if request.with_text:
        changes = text_changes(a.versions(only_in_a, live_a), b.versions(only_in_b, live_b))
    return Difference(
        whole_a.identity,
        whole_b.identity,
        compared="text" if by_text else "records",
        in_both=len(matched),
        only_in_a=live_a,
        only_in_b=live_b,
        expired=expired_a + expired_b,
        tool_files=[*a.store.excluded, *b.store.excluded],
        changes=changes,
    )


class _Side:
    """The selected entries of one store."""

    def __init__(self, store: FilteredSource, pool: Pool, *, by_text: bool) -> None:
        self.store = store
        self._pool, self._by_text, self._now = pool, by_text, times.now()
        listing = store.list()
        self.entries = self._entries(list(listing))
        self.layout = listing.overview.layout

    def lacks(self, theirs: Sequence[Entry]) -> list[Entry]:
        """Return those of the other side's entries that have no match here.

        A copy may have another name or time than its original. So the match of a selected entry
        may be among the records that are not selected here.
        """
        lacking = unmatched(theirs, self.entries)
        if lacking and self._selection_can_miss_a_copy():
            held_back, excluded = self.store.held_back, self.store.excluded
            others = self.store.of_other_owners  # another person's equal text is no match
            unselected = [
                listed for id, listed in held_back.items() if not (id in excluded or id in others)
            ]
            lacking = unmatched(lacking, self._entries(unselected))
        return lacking

    def split_expired(
        self, entries: Sequence[Entry], *, include_expired: bool
    ) -> tuple[list[str], list[str]]:
        """Return the names of the entries that count as differences, and of the expired ones."""
        is_expired = {entry.name: entry.expired and not include_expired for entry in entries}
        format = self.store.format
        if format.has_expiry and not (self._by_text or include_expired):
            for record in self._pool.read(self.store, is_expired):  # a listing does not say
                memories = self.store.site.memories(record)
                is_expired[record.id] = any(each.has_expired(self._now) for each in memories)
        live = [name for name in is_expired if not is_expired[name]]
        return live, [name for name in is_expired if is_expired[name]]

    def versions(self, entries: Sequence[Entry], names: Sequence[str]) -> Iterator[Version]:
        """Read the texts of the entries that have these names."""
        wanted = set(names)
        named = [entry for entry in entries if entry.name in wanted]
        return versions_in(self.store.whole, named, self._pool, by_text=self._by_text)

    def _selection_can_miss_a_copy(self) -> bool:
        """Whether a record could be selected while its copy is not.

        Between stores of one format, a copy keeps its session. It may not keep its name or
        its time.
        """
        selection = self.store.rules.selection
        by_id = (selection.include or selection.exclude) and not self.store.format.copy_keeps_name
        return bool(self._by_text or by_id or selection.after or selection.before)

    def _entries(self, listing: Sequence[Listed]) -> list[Entry]:
        store = self.store.whole
        known = [] if self._by_text else listing
        entries = [
            Entry(each.id, each.id, (each.content_hash,)) for each in known if each.content_hash
        ]
        unread = [each.id for each in listing if self._by_text or not each.content_hash]
        with closing(self._pool.read(store, unread)) as reading:
            records = self._pool.watch(reading, len(unread))
            if self._by_text:
                return text_entries(records, store.site, self._now)
            return entries + [Entry(e.id, e.id, (store.content_hash(e),)) for e in records]


def _with_a_vector_on_one_side(
    a: _Side, b: _Side, session: Session
) -> tuple[list[Entry], list[Entry]]:
    """Return the rows that only A's search can find, and those that only B's can."""
    in_a, in_b = ({entry.name: entry for entry in side.entries} for side in (a, b))
    found = compare_vectors(a.store, b.store, [each for each in in_a if each in in_b])
    if lost := found.only_in_a + found.only_in_b:
        session.warn(f"both stores have these rows, but only one has their vectors: {some(lost)}.")
    if found.unlike:
        session.warn(
            f"the stores have different vectors for {count(len(found.unlike), 'row')}, as they do "
            f"after a change of embedding model: {some(found.unlike)}."
        )
    return [in_a[each] for each in found.only_in_a], [in_b[each] for each in found.only_in_b]


def _refuse_if_both_empty(a: _Side, b: _Side) -> None:
    """Refuse to call two stores the same when there is nothing to compare."""
    if any(entry.is_memory for entry in (*a.entries, *b.entries)):
        return
    for store in (a.store, b.store):
        if store.not_selected:
            raise store.nothing_selected()
    if not (a.layout or b.layout):
        raise empty_source(a.store.identity, a.store.traits)


def _spelled_like(theirs: list[Entry], ours: list[Entry], store: Source, pool: Pool) -> list[Entry]:
    """Hash again each file whose path the other store spells differently, in that spelling."""
    spellings = Spellings(ours=(e.name for e in ours), theirs=(e.name for e in theirs))
    names = [entry.name for entry in ours if spellings.theirs(entry.name) != entry.name]
    hashes = {
        record.id: store.format.content_hash(spellings.theirs(record.id), record.fields)
        for record in pool.read(store, names)
    }
    return [replace(e, hashes=(hashes[e.name],)) if e.name in hashes else e for e in ours]
