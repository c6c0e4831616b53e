"""`store search`: which memories hold a text, in live stores and in archives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memadmin.base import times
from memadmin.base.errors import Interrupted, MemadminError, explain
from memadmin.jobs.owners import is_users, stores_of_user
from memadmin.jobs.session import Session
from memadmin.jobs.store import places
from memadmin.jobs.store.filtering import filtered
from memadmin.jobs.store.places import Place
from memadmin.kinds.registry import Address
from memadmin.kinds.store import Source
from memadmin.model import front_matter, marks
from memadmin.model.matching import Hit, Term
from memadmin.model.pieces import Pieces
from memadmin.model.record import Label, Record
from memadmin.model.selection import Selection
from memadmin.transfer.filtered.rules import Filter


@dataclass(frozen=True)
class SearchRequest:
    term: Term
    stores: tuple[Address, ...]
    selection: Selection
    profile: str | None


class Match(NamedTuple):
    id: str
    label: Label
    field: str
    excerpt: str

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "name": self.label.name,
            "session": self.label.session,
            "time": self.label.time and times.iso(self.label.time),
            "field": self.field,
            "excerpt": self.excerpt,
        }


@dataclass
class Search:
    matches: dict[Place, list[Match]] = field(default_factory=dict)  # also those with no match
    searched: int = 0  # records
    not_selected: int = 0
    failures: list[MemadminError] = field(default_factory=list)  # of places that cannot be read

    @property
    def count(self) -> int:
        return sum(map(len, self.matches.values()))

    def to_json(self) -> dict[str, object]:
        return {
            "count": self.count,
            "searched": self.searched,
            "places": len(self.matches),
            "matches": [
                place.to_json() | match.to_json()
                for place, matches in self.matches.items()
                for match in matches
            ],
        }


def search(request: SearchRequest, session: Session) -> Search:
    """Search every place. One that cannot be read is added to `failures`, and the rest go on."""
    searcher = _Searcher(request, session)
    for address in request.stores:
        look = searcher.search_archives if address.is_archive else searcher.search_live
        searcher.attempt(partial(look, address))
    return searcher.result


class _Searcher:
    def __init__(self, request: SearchRequest, session: Session) -> None:
        self.result = Search()
        self._request = request
        self._session = session
        self._stores_seen = 0

    def attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Interrupted:
            raise
        except (MemadminError, OSError) as error:
            self.result.failures.append(explain(error))

    def search_live(self, address: Address) -> None:
        stores = self._session.opener.sources(address, profile=self._request.profile)()
        places.require_stores(len(stores), address, self._request.profile)
        was_named = bool(self._request.profile) or not address.is_namespace
        for store in stores_of_user(stores, self._request.selection.user_id, self._session):
            place = Place(store.identity)
            self.attempt(partial(self._search_store, place, store, was_named=was_named))

    def search_archives(self, address: Address) -> None:
        files = places.archive_files(address)
        for gap in files.gaps:
            self._warn(gap)
        seen_before = self._stores_seen
        for path in files.paths:
            self.attempt(partial(self._search_archive, path))
        if not self.result.failures:
            places.require_stores(self._stores_seen - seen_before, address, self._request.profile)

    def _search_archive(self, path: Path) -> None:
        with places.open_archive(path, self._session) as archive:
            for _, place, store in places.stores_in(archive, self._request.profile):
                user_id = self._request.selection.user_id
                if user_id and not (store.format.owner or is_users(store, user_id, self._session)):
                    self._stores_seen += 1
                    self.result.not_selected += sum(1 for _ in store.list())
                else:
                    self._search_store(place, store)

    def _search_store(self, place: Place, whole: Source, *, was_named: bool = True) -> None:
        self._stores_seen += 1
        if place in self.result.matches:  # it was named twice
            return
        term, selection = self._request.term, self._request.selection
        store = filtered(whole, Filter(selection, must_match=False), self._session)
        finder, searched = _Finder(term, store), 0
        listing = store.list()
        for record in self._session.pool.read_all(store, listing):
            searched += 1
            finder.add(record)
        self.result.matches[place] = list(finder.matches.values())
        self.result.searched += searched
        self.result.not_selected += store.not_selected
        records = searched + store.not_selected
        gaps = places.gaps_in(whole, listing.overview, records, was_named=was_named)
        for gap in () if place.archive else gaps:
            self._warn(gap)

    def _warn(self, text: str) -> None:
        self._session.warn(self._request.term.hide(text))


class _Finder:
    """Collects the matches among one store's records."""

    def __init__(self, term: Term, store: Source) -> None:
        self.matches: dict[str, Match] = {}  # by record id
        self._term = term
        self._format = store.format
        self._site = store.site
        self._pieces = Pieces()
        self._labels_of_parts: dict[str, Label] = {}

    def add(self, record: Record) -> None:
        if hit := self._term.find(record, self._format):
            hit = self._in_own_text(record, hit)
            self._add_match(record.id, self._format.label(record), hit)
        if self._format.splits_long_texts and marks.may_be_in(record):
            self._search_across_parts(record)

    def _in_own_text(self, record: Record, hit: Hit) -> Hit:
        """Prefer a match in a memory's text to one in its mark or its front matter."""
        for memory in self._site.memories(record):
            body = front_matter.split(memory.text)[1]
            if body in hit.text and (in_body := self._term.find_in_text(body)):
                return in_body._replace(field=hit.field)
        return hit

    def _search_across_parts(self, record: Record) -> None:
        """Find a term that sync cut in two when it split a long memory. Report the first part."""
        for part in (each for each in self._site.memories(record) if each.piece):
            self._labels_of_parts[record.id] = self._format.label(record)
            whole = self._pieces.add(part, record.id)
            is_unmatched = whole and self.matches.keys().isdisjoint(whole.record_ids)
            if whole and is_unmatched and (hit := self._term.find_in_text(whole.memory.text)):
                first = whole.record_ids[0]
                self._add_match(first, self._labels_of_parts[first], hit)

    def _add_match(self, record_id: str, label: Label, hit: Hit) -> None:
        self.matches[record_id] = Match(record_id, label, hit.field, self._term.excerpt(hit))
