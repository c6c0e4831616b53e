"""Reads every place that an erasure names, and finds what to remove from each."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from memadmin.base.errors import BadArchive, Refused
from memadmin.base.words import some
from memadmin.jobs.erase.choosing import Choice, Chooser, Chosen
from memadmin.jobs.session import Session
from memadmin.jobs.store import places
from memadmin.jobs.store.filtering import filtered
from memadmin.jobs.store.places import Place
from memadmin.kinds.registry import Address
from memadmin.kinds.store import (
    ANY_ORDER,
    Erasure,
    Source,
    Store,
    Trace,
)
from memadmin.model.matching import Term
from memadmin.model.overview import Overview
from memadmin.model.remains import may_refer_to_others
from memadmin.model.selection import Selection
from memadmin.transfer.filtered import Filter


@dataclass(frozen=True)
class Scope:
    """What to erase, and where."""

    stores: tuple[Address, ...]
    term: Term | None
    selection: Selection
    profile: str | None

    def matches(self, text: str) -> bool:
        return bool(self.term and self.term.is_in(text))

    def hide(self, text: str) -> str:
        return self.term.hide(text) if self.term else text


@dataclass(frozen=True)
class Finding:
    """What a survey found in one place."""

    place: Place
    choice: Choice
    records: int  # how many the place holds
    selected: int
    overview: Overview
    store: Store | None = None  # for a live store
    section: int | None = None  # for an archive: which of its stores this is
    traces: Sequence[Trace] = ()  # what goes too, from outside the store's records

    @property
    def is_empty(self) -> bool:
        return self.choice.is_empty and not self.traces


@dataclass
class Survey:
    findings: list[Finding] = field(default_factory=list)
    # Archives that are rewritten even if none of their records is chosen. A draft may end in half
    # a record, which cannot be searched. Any archive may have the term among its left-out names.
    always_rewritten: list[Path] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)  # sentences

    @property
    def chosen(self) -> list[Chosen]:
        return [record for finding in self.findings for record in finding.choice.records]


class Surveyor:
    """Surveys the places. Each survey lists the profiles and the folders of archives again."""

    def __init__(self, scope: Scope, session: Session) -> None:
        self._scope = scope
        self._session = session
        self._opened: dict[Address, Store] = {}
        # Agent Memory's records cannot be edited and are slow to read, so each is read only once.
        self._known_to_stay: dict[str, set[str]] = {}

    def live_stores(self) -> list[Store]:
        stores = (store for each in self._scope.stores for store in self._stores_at(each))
        return list({store.identity: store for store in stores}.values())

    def archive_paths(self) -> list[Path]:
        addresses = [each for each in self._scope.stores if each.is_archive]
        return [path for each in addresses for path in places.archive_files(each).paths]

    def survey(self, live_stores: list[Store]) -> Survey:
        survey = Survey()
        self._survey_archives(survey)  # first, since a damaged one stops the erasure
        named = {store.identity for store in self._opened.values()}
        for store in live_stores:
            finding = self._survey_live(store)
            survey.findings.append(finding)
            was_named = bool(self._scope.profile) or store.identity in named
            gaps = places.gaps_in(store, finding.overview, finding.records, was_named=was_named)
            survey.out_of_reach += store.erasing.out_of_reach() if store.erasing else ()
            survey.out_of_reach += gaps
        survey.findings.sort(key=lambda finding: finding.store is None)
        survey.out_of_reach += (gap for each in survey.findings for gap in self._out_of_reach(each))
        return survey

    # Live stores

    def _stores_at(self, address: Address) -> list[Store]:
        if address.is_archive:
            return []
        opener = self._session.opener
        if address.is_namespace:
            profiles = opener.sources(address, profile=self._scope.profile)()
            if not self._known_to_stay:  # an erasure may itself have emptied the namespace
                places.require_stores(len(profiles), address, None)
            return [each for each in profiles if isinstance(each, Store)]
        if address not in self._opened:
            # Opening it as a source first makes a wrong address fail. A target could be created.
            with closing(opener.source(address)) as source:
                if not source.traits.remote:
                    next(iter(source.list(ANY_ORDER)), None)
            self._opened[address] = opener.target(address, deletes=True)
        return [self._opened[address]]

    def _survey_live(self, store: Store) -> Finding:
        to_skip = self._known_to_stay.get(store.identity, set())
        finding, ids = self._choose(Place(store.identity), store, to_skip)
        if store.traits.assigns_ids:
            self._known_to_stay[store.identity] = set(ids) - {e.id for e in finding.choice.records}
        return replace(finding, store=store, traces=self._traces(store, finding))

    def _traces(self, store: Store, finding: Finding) -> list[Trace]:
        if not (store.erasing and store.erasing.traces):
            return []
        term = self._scope.term
        erasure = Erasure(
            {each.id for each in finding.choice.records},
            passed_over=finding.overview.held_back,
            matches=term.is_in if term else None,
            is_narrowed=not self._scope.selection.is_everything,
        )
        return list(store.erasing.traces(erasure))

    # Archives

    def _survey_archives(self, survey: Survey) -> None:
        profile = self._scope.profile
        found: dict[Path, list[Finding]] = {}
        unreadable = []
        for address in (each for each in self._scope.stores if each.is_archive):
            files = places.archive_files(address)
            survey.out_of_reach += files.gaps
            for path in files.paths:
                try:
                    if path not in found:
                        found[path] = list(self._survey_archive(path, survey))
                except BadArchive as error:
                    unreadable.append(error)
            if not unreadable:
                stores = sum(len(found[path]) for path in files.paths)
                places.require_stores(stores, address, profile)
        if unreadable:
            raise Refused(
                "; ".join(each.message for each in unreadable),
                code=unreadable[0].code,
                hint="An archive that cannot be read may still hold the text, so nothing was "
                "erased. " + " ".join(dict.fromkeys(each.hint for each in unreadable)),
            )
        survey.findings += (finding for findings in found.values() for finding in findings)

    def _survey_archive(self, path: Path, survey: Survey) -> Iterator[Finding]:
        with places.open_archive(path, self._session) as archive:
            left_out = (each.name for section in archive.sections for each in section.left_out)
            if archive.is_draft or any(map(self._scope.matches, left_out)):
                survey.always_rewritten.append(path)
            for number, place, store in places.stores_in(archive, self._scope.profile):
                finding, _ = self._choose(place, store, set())
                yield replace(finding, section=number)

    # Both

    def _choose(self, place: Place, whole: Source, to_skip: set[str]) -> tuple[Finding, list[str]]:
        """Return what to erase there, and the ids of all the store's records."""
        pool = self._session.pool
        store = filtered(whole, Filter(self._scope.selection, must_match=False), self._session)
        listing = store.list()
        selected = [listed.id for listed in listing]
        chooser = Chooser(self._scope.term, whole.site)

        def add(ids: list[str], *, is_selected: bool) -> None:
            ids = [each for each in ids if each not in to_skip]
            for record in pool.watch(pool.read(whole, ids), len(ids)):
                chooser.add(record, is_selected=is_selected)

        add(selected, is_selected=True)
        others = list(store.held_back)
        if not chooser.lacks_parts():
            others = [each for each in others if may_refer_to_others(each, whole.format)]
        add(others, is_selected=False)
        ids = [*selected, *store.held_back]
        choice = chooser.choice(ids, store.whole_layout)
        return Finding(place, choice, len(ids), len(selected), listing.overview), ids

    def _out_of_reach(self, finding: Finding) -> Iterator[str]:
        place, choice = finding.place, finding.choice
        if choice.in_version_control:
            yield (
                f"In {place.store}, some of a repository's own files match. They stay, since "
                f"deleting them would break it: {some(choice.in_version_control)}."
            )
        if place.archive and not choice.is_empty and place.archive.stat().st_nlink > 1:
            yield f"{place.archive} has other hard links, which keep the old archive."
        if self._scope.term and self._scope.term.is_in(f"{place.store} {place.origin or ''}"):
            yield f"The address {place.origin or place.store} itself holds the text, and stays."
