"""`store search`: which memories hold a text, in live stores and in archives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memadmin.base import times
from memadmin.base.errors import Interrupted, MemadminError, explain
from memadmin.formats.base import Label
from memadmin.jobs import places
from memadmin.jobs.filtering import filtered
from memadmin.jobs.places import Place
from memadmin.jobs.session import Session
from memadmin.planning.matching import Term
from memadmin.planning.selection import Selection
from memadmin.stores.base import Source
from memadmin.stores.catalogue import Address
from memadmin.stores.filtered import Filter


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
    matches: dict[Place, list[Match]] = field(default_factory=dict)  # has every place searched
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
    """A place that cannot be read is noted in `failures`, and the others are still searched."""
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
        for store in stores:
            self.attempt(partial(self._search_store, Place(store.identity), store))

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
                self._search_store(place, store)

    def _search_store(self, place: Place, whole: Source) -> None:
        self._stores_seen += 1
        if place in self.result.matches:  # two addresses lead to it
            return
        term, selection = self._request.term, self._request.selection
        store = filtered(whole, Filter(selection, must_match=False), self._session)
        matches, searched = [], 0
        for record in self._session.pool.read_all(store):
            searched += 1
            if hit := term.find(record, store.format):
                label = store.format.label(record)
                matches.append(Match(record.id, label, hit.field, term.excerpt(hit)))
        self.result.matches[place] = matches
        self.result.searched += searched
        self.result.not_selected += store.not_selected
        for gap in () if place.archive else places.gaps_in(whole, searched + store.not_selected):
            self._warn(gap)

    def _warn(self, text: str) -> None:
        self._session.warn(self._request.term.hide(text))
