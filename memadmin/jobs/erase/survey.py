"""Reads every place that an erasure names, and finds what to remove from each."""

from collections.abc import Iterator, Sequence, Set
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memadmin.archive import folder, names, safety_copies
from memadmin.base.allow import Allow
from memadmin.base.errors import BadArchive, Problem, Refused
from memadmin.base.words import count, some
from memadmin.jobs.erase.choosing import Choice, Chooser, Chosen, Text
from memadmin.jobs.erase.scope import Scope
from memadmin.jobs.owners import is_users
from memadmin.jobs.session import Session
from memadmin.jobs.store import damaged_file, identities, places
from memadmin.jobs.store.filtering import filtered
from memadmin.jobs.store.places import Place
from memadmin.kinds.registry import MACHINE, Address
from memadmin.kinds.store import ANY_ORDER, Erasure, Source, Store, Trace
from memadmin.model.overview import Overview
from memadmin.model.owner import no_owners
from memadmin.model.record import Record
from memadmin.model.remains import may_refer_to_others
from memadmin.transfer.filtered.rules import Filter
from memadmin.transfer.journal import forgetting
from memadmin.transfer.journal.database import Journal

_TRIES_FOR_A_HIDDEN_RECORD = 2  # in each of the two surveys
_ERASE_IT_BY_ITSELF = (
    "Leave that store out of this run. If all of it is that person's, erase it in a run that names "
    "no other store, with --include '*'."
)


@dataclass(frozen=True)
class Finding:
    """What a survey found in one place."""

    place: Place
    whole_store: str  # the identity of the store that it is, is a part of, or is a backup of
    has_many_owners: bool
    choice: Choice
    records: int  # how many the place holds
    selected: int
    overview: Overview = field(default_factory=Overview)
    store: Store | None = None  # for a live store
    listed: Set[str] = frozenset()  # for a live store: the ids of its records
    hidden: Set[str] = frozenset()  # for a live store: those that only their ids lead to
    staying_texts: Set[Text] = frozenset()  # for a live store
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
    must_stay: list[Problem] = field(default_factory=list)  # matches that memadmin cannot remove

    @property
    def chosen(self) -> list[Chosen]:
        return [record for finding in self.findings for record in finding.choice.records]


class Surveyor:
    """Surveys the places. Each survey lists the profiles and the folders of archives again."""

    def __init__(self, scope: Scope, session: Session, journal: Journal) -> None:
        self._scope = scope
        self._session = session
        self._journal = journal
        self._opened: dict[Address, Store] = {}
        self._is_first_survey = True
        # Files, by their remedy. Only the first survey has the erased texts to find them by.
        self._to_remove_by_hand: dict[str, set[str]] = {}
        self._passed_over: dict[str, None] = {}  # stores that may be the user's, for all we know
        self._not_searched: list[Place] = []  # archived stores of which nothing is selected
        # Agent Memory's records cannot be edited and are slow to read, so each is read only once.
        self._known_to_stay: dict[str, set[str]] = {}
        self._maybe_hidden: dict[str, set[str]] = {}

    def live_stores(self) -> list[Store]:
        stores = (store for each in self._scope.stores for store in self._stores_at(each))
        return list({store.identity: store for store in stores}.values())

    def archive_paths(self) -> list[Path]:
        addresses = [each for each in self._scope.stores if each.is_archive]
        named = [path for each in addresses for path in places.archive_files(each).paths]
        return [*named, *safety_copies.all_safety_copies()]

    def survey(self, live_stores: list[Store]) -> Survey:
        survey, self._not_searched = Survey(), []
        self._survey_archives(survey)  # first, since a damaged one stops the erasure
        self._survey_safety_copies(survey, live_stores)
        named = {store.identity for store in self._opened.values()}
        archived, live = survey.findings, []
        for store in live_stores:
            finding = self._survey_live(store, archived)
            live.append(finding)
            was_named = bool(self._scope.profile) or store.identity in named
            gaps = places.gaps_in(store, finding.overview, finding.records, was_named=was_named)
            survey.out_of_reach += store.erasing.out_of_reach() if store.erasing else ()
            survey.out_of_reach += gaps
        survey.findings = [*live, *(_sparing_what_stays(each, live) for each in archived)]
        survey.must_stay += self._damaged_files_that_stay(live_stores)
        survey.out_of_reach += (gap for each in survey.findings for gap in self._out_of_reach(each))
        survey.must_stay += (e for finding in survey.findings for e in self._must_stay(finding))
        survey.must_stay += (
            Problem(f"memadmin does not erase the text from {some(sorted(files))}", remedy)
            for remedy, files in self._to_remove_by_hand.items()
        )
        if others := list(self._passed_over):
            survey.out_of_reach.append(
                f"--user-id passed over {count(len(others), 'store')} that it could not tell to be "
                f"this person's: {some(others)}. If one is, erase there with --include '*'."
            )
        self._is_first_survey = False
        return survey

    def _may_concern_the_user(self, store: Source) -> bool:
        """A profile's name does not give its user away if it has a scope that we do not know."""
        user_id = self._scope.selection.user_id
        if not user_id or store.format.owner or is_users(store, user_id, self._session):
            return True
        if store.profile or not store.owner:
            self._passed_over[identities.whole_store(store)] = None
        return False

    # Live stores

    def _stores_at(self, address: Address) -> list[Store]:
        if address.is_archive:
            return []
        opener = self._session.opener
        if address.is_namespace:
            profiles = opener.usable_sources(address, profile=self._scope.profile)()
            if self._is_first_survey:  # an erasure may itself have emptied the namespace
                places.require_stores(len(profiles), address, None)
            return [e for e in profiles if isinstance(e, Store) and self._may_concern_the_user(e)]
        if address not in self._opened:
            # Opening it as a source first makes a wrong address fail. A target could be created.
            with closing(opener.source(address)) as source:
                if self._scope.selection.user_id and not (source.format.owner or source.owner):
                    raise no_owners(source.identity, hint=_ERASE_IT_BY_ITSELF)
                if not source.traits.remote:
                    next(iter(source.list(ANY_ORDER)), None)
            self._opened[address] = opener.target(address, deletes=True)
        return [self._opened[address]]

    def _survey_live(self, store: Store, archived: Sequence[Finding]) -> Finding:
        if store.hiding and store.identity not in self._maybe_hidden:
            backups = (each for each in archived if each.place.origin == store.identity)
            self._maybe_hidden[store.identity] = {
                *forgetting.ids_on_record(self._journal, store.identity),
                *(record.id for backup in backups for record in backup.choice.records),
            }
        finding = self._choose(Place(store.identity), store)
        if store.traits.assigns_ids:
            chosen = {each.id for each in finding.choice.records}
            to_stay = self._known_to_stay.setdefault(store.identity, set())
            to_stay.update({*finding.listed, *finding.hidden} - chosen)
        return replace(finding, store=store, traces=self._traces(store, finding, archived))

    def _hidden_records(self, store: Source, listed: Set[str]) -> list[Record]:
        """Read the records that no listing shows, but whose ids the journal or an archive has."""
        if not (isinstance(store, Store) and store.hiding):
            return []
        ids, pool = self._maybe_hidden[store.identity], self._session.pool
        ids -= listed  # so that the second survey does not ask for what was deleted from the list
        to_read = sorted(ids - self._known_to_stay.get(store.identity, set()))
        recall = partial(_recall, store)
        records = pool.map(recall, to_read, parallel=store.traits.parallel)
        return [each for each in pool.watch(records, len(to_read)) if each]

    def _traces(self, store: Store, finding: Finding, archived: Sequence[Finding]) -> list[Trace]:
        if not (store.erasing and store.erasing.traces):
            return []
        term, selection = self._scope.term, self._scope.selection
        erasure = Erasure(
            {each.id for each in finding.choice.records},
            archived_ids={each.id for backup in archived for each in backup.choice.records},
            passed_over=finding.overview.held_back,
            matches=term.is_in if term else None,
            owner=selection.user_id,
            is_narrowed=selection.is_narrowed,
        )
        traces = list(store.erasing.traces(erasure))
        for trace in (each for each in traces if not each.remove):
            self._to_remove_by_hand.setdefault(trace.remedy, set()).add(trace.place)
        return [each for each in traces if each.remove]

    # Archives

    def _survey_archives(self, survey: Survey) -> None:
        stores_in: dict[Path, int] = {}
        unreadable = []
        for address in (each for each in self._scope.stores if each.is_archive):
            files = places.archive_files(address)
            survey.out_of_reach += files.gaps
            for path in files.paths:
                try:
                    if path not in stores_in:
                        stores_in[path] = self._survey_archive(path, survey)
                except BadArchive as error:
                    unreadable.append(error)
            if not unreadable:
                stores = sum(stores_in[path] for path in files.paths)
                places.require_stores(stores, address, self._scope.profile)
        if unreadable:
            raise _cannot_be_read(unreadable)

    def _survey_archive(self, path: Path, survey: Survey) -> int:
        """Add its findings to the survey, and return how many stores it has."""
        with places.open_archive(path, self._session) as archive:
            left_out = (each.name for section in archive.sections for each in section.left_out)
            if archive.is_draft or any(map(self._scope.matches, left_out)):
                survey.always_rewritten.append(path)
            stores = list(places.stores_in(archive, self._scope.profile))
            for number, place, store in stores:
                finding = self._choose(place, store) if self._may_concern_the_user(store) else None
                if finding:
                    survey.findings.append(replace(finding, section=number))
                if archive.sections[number].index and not (finding and finding.selected):
                    self._not_searched.append(place)
            return len(stores)

    def _survey_safety_copies(self, survey: Survey, live_stores: Sequence[Store]) -> None:
        """Add those of the named stores. Any other store's are as much its own as its backups."""
        surveyed = {each.place.archive for each in survey.findings}
        others = 0
        for path in (each.resolve() for each in safety_copies.all_safety_copies()):
            if path in surveyed:
                continue
            try:
                if self._is_safety_copy_of(live_stores, path):
                    self._survey_archive(path, survey)
                else:
                    others += 1
            except BadArchive as error:
                raise _cannot_be_read([error]) from None
        if others:
            survey.out_of_reach.append(
                f"memadmin has {count(others, 'safety copy')} of other stores. To erase there too, "
                f"add archive:{safety_copies.usual_folder()}"
            )

    def _damaged_files_that_stay(self, live_stores: Sequence[Store]) -> Iterator[Problem]:
        """`restore --exact` saves a damaged file as one record, which no selection can enter."""
        stores = {damaged_file.saved_as(each.path): each for each in live_stores if each.path}
        for place in self._not_searched:
            if place.origin in stores:
                self._passed_over.pop(place.origin, None)
                yield Problem(
                    f"{place.archive} is a safety copy of {stores[place.origin].path} from when it "
                    "was damaged, and may hold the text",
                    "It cannot be taken apart. Once you no longer need it, delete that file.",
                )

    def _is_safety_copy_of(self, stores: Sequence[Store], path: Path) -> bool:
        dated = names.parse(path.name)
        if dated and dated.series in (names.series_of(names.part_of(e.identity)) for e in stores):
            return True
        try:
            if folder.is_sealed(path) and not any(each.vectors for each in stores):
                return False  # its name has settled it, so do not ask for a passphrase
            with places.open_archive(path, self._session) as archive:
                saved = [(each.origin, each.profile) for each in archive.sections]
        except BadArchive:
            return False
        return any(_is_saved_as(store, *each) for store in stores for each in saved)

    # Both

    def _choose(self, place: Place, whole: Source) -> Finding:
        pool = self._session.pool
        is_one = Allow.MIXED_OWNERS not in self._scope.allowed
        rules = Filter(self._scope.selection, must_match=False, must_be_one_person=is_one)
        store = filtered(whole, rules, self._session)
        listing = store.list()
        selected = [listed.id for listed in listing]
        chooser = Chooser(self._scope.term, whole)
        to_skip = self._known_to_stay.get(whole.identity, set())

        def add(ids: list[str], *, is_selected: bool) -> None:
            ids = [each for each in ids if each not in to_skip]
            for record in pool.watch(pool.read(whole, ids), len(ids)):
                chooser.add(record, is_selected=is_selected)

        add(selected, is_selected=True)
        ids = {*selected, *store.held_back}
        hidden, searched = self._hidden_records(whole, ids), len(selected)
        for record in hidden:
            is_selected = store.rules.selection.picks(whole.format.label(record))
            chooser.add(record, is_selected=is_selected)
            searched += is_selected
        others = list(store.held_back)
        # One that the selection passes over may have the same text as one that is erased.
        may_have_twins = self._scope.selection.is_narrowed and chooser.has_chosen_any
        if not (chooser.lacks_parts() or (may_have_twins and not whole.traits.remote)):
            others = [each for each in others if may_refer_to_others(each, whole.format)]
        add(others, is_selected=False)
        return Finding(
            place,
            identities.whole_store(whole),
            whole.format.owner is not None,
            chooser.choice(ids, store.whole_layout),
            len(ids),
            searched,
            listing.overview,
            listed=set() if place.archive else ids,
            hidden={each.id for each in hidden},
            staying_texts=set() if place.archive else chooser.staying_texts,
        )

    def _must_stay(self, finding: Finding) -> Iterator[Problem]:
        store = finding.place.store
        if files := finding.choice.in_version_control:
            yield Problem(
                f"in {store}, a repository's own files match, and deleting them would break it: "
                + some(files),
                "Rewrite the repository's history, and replace the archives that hold it.",
            )
        unread = (each.name for each in finding.overview.left_out if finding.store)
        if self._scope.selection.is_everything and (left := [*filter(self._scope.matches, unread)]):
            yield Problem(
                f"in {store}, the name of something that is not a record matches: {some(left)}",
                "Remove or rename that by hand.",
            )

    def _out_of_reach(self, finding: Finding) -> Iterator[str]:
        place, choice = finding.place, finding.choice
        if place.archive and not choice.is_empty and place.archive.stat().st_nlink > 1:
            yield f"{place.archive} has other hard links, which keep the old archive."
        if self._scope.matches(f"{place.store} {place.origin or ''}"):
            yield f"The address {place.origin or place.store} itself holds the text, and stays."


def _sparing_what_stays(archived: Finding, live: Sequence[Finding]) -> Finding:
    """An old archive may lack the record that stays in its store with the same text."""
    choice = archived.choice
    for each in live:
        if each.whole_store == archived.whole_store:
            choice = choice.sparing(each.staying_texts)
    return replace(archived, choice=choice)


def _recall(store: Store, record_id: str) -> Record | None:
    assert store.hiding
    return store.hiding.recall(record_id, _TRIES_FOR_A_HIDDEN_RECORD)


def _is_saved_as(store: Store, origin: str, profile: str | None) -> bool:
    is_its_damaged_file = store.path and origin == damaged_file.saved_as(store.path)
    # A store of `machine:` keeps its name when its project moves.
    has_its_name = profile and store.address == f"{MACHINE.name}:{profile}"
    is_from_before_a_move = has_its_name and origin.startswith(f"{store.format.name}:")
    return bool(is_its_damaged_file or is_from_before_a_move) or identities.includes(store, origin)


def _cannot_be_read(errors: Sequence[BadArchive]) -> Refused:
    return Refused(
        "; ".join(each.message for each in errors),
        code=errors[0].code,
        hint="An archive that cannot be read may still hold the text, so nothing was erased. "
        + " ".join(dict.fromkeys(each.hint for each in errors)),
    )
