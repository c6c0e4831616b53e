"""Applies a filter as the source is listed and read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.kinds.store import Listed, ListOptions, Scan, Source
from memadmin.model import remains, secrets
from memadmin.model.format import Site
from memadmin.model.memory import LeftOut
from memadmin.model.owner import Owner, is_a_group, members_of, no_owners, no_such_user
from memadmin.model.record import Label, Layout, Record
from memadmin.model.selection import nothing_selected
from memadmin.model.tool_files import is_for_secrets, is_tool_file
from memadmin.transfer.filtered.kept_reads import KeptReads
from memadmin.transfer.filtered.rules import ErasedPart, Erasures, Excluded, Filter
from memadmin.transfer.filtered.substitutes import Substitutes

REDACTED = "redacted:"  # how the version of a redacted record begins

ReadMany = Callable[[Source, Sequence[str]], Iterable[Record]]


class _RecordFacts(NamedTuple):
    """What reading a record showed. It stays true while the record keeps this version."""

    version: str
    label: Label
    belongs_to: str | None  # for an embedding, the id of the record that holds its text
    secret_kinds: tuple[str, ...]
    redacted: Listed | None


class FilteredSource(Source):
    """Lists only the records that pass the filter. The ids of the others are in `held_back`.

    It reads a record in order to list it only if the listing does not say enough for the
    selection, or if secrets must be found before anything is written. --secrets withhold is left to
    the planners, which read each record that they write in any case, and call `note_secrets`.
    """

    def __init__(self, whole: Source, rules: Filter, read_many: ReadMany) -> None:
        if rules.selection.user_id and not (whole.format.owner or whole.owner):
            raise no_owners(whole.identity)
        self.whole = whole
        self.rules = rules
        self.format, self.traits, self.batch_size = whole.format, whole.traits, whole.batch_size
        self.path, self.profile, self.stable = whole.path, whole.profile, whole.stable
        self.identity_prefix, self.owner_is_certain = whole.identity_prefix, whole.owner_is_certain
        # These three are filled by each listing. `excluded` is a subset of `held_back`.
        self.held_back: dict[str, Listed] = {}
        self.excluded: dict[str, Excluded] = {}  # by id
        self.whole_layout: Layout = {}  # before the filter
        self.secrets_found: dict[str, tuple[str, ...]] = {}  # kinds, by the redacted name
        self.owners: set[Owner] = set()  # of every record that was read to list it
        self.erased_part = ErasedPart()
        self.substitutes = Substitutes(whole.format)
        self._read_many = read_many
        self._facts: dict[str, _RecordFacts] = {}
        self._original_ids: dict[str, str] = {}  # by the id that a redacted record has
        self._edited: dict[str, Record] = {}  # without what was erased, or refers to that
        self._emptied_folders: set[str] = set()  # they held only erased files, so they stay out
        self._was_listed = False
        self._kept_reads = KeptReads(whole)

    @property
    def identity(self) -> str:
        return self.whole.identity

    @property
    def origin(self) -> str:
        return self.whole.origin

    @property
    def owner(self) -> Owner | None:
        return self.whole.owner

    @property
    def not_selected(self) -> int:
        return len(self.held_back) - len(self.excluded)

    @property
    def redacted(self) -> list[str]:
        return list(self._original_ids.values())

    @property
    def erased(self) -> list[str]:
        """The records that are left out, or that lose entries."""
        whole = (each for each, why in self.excluded.items() if why is Excluded.ERASED)
        return [secrets.redact_text(each) for each in (*whole, *self.erased_part.trimmed)]

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        return map(self.substitutes.applied_to, self._read_screened(ids))

    def _read_screened(self, ids: Sequence[str]) -> Iterator[Record]:
        mode = self.rules.secrets
        for record in self._read([self._original_ids.get(each, each) for each in ids]):
            if mode in (None, "withhold") or not self.note_secrets(record) or mode == "warn":
                yield record
            elif mode == "redact" and (redacted := self._redact(record)):
                yield redacted
            # Otherwise the secret was added after the listing, so the record counts as changed.

    def _read(self, ids: Sequence[str]) -> Iterator[Record]:
        store = self._kept_reads if self.rules.keeps_reads else self.whole
        for record in store.read(ids):
            if self.rules.erasures:
                self.rules.erasures.note(record)
            yield self._edited.get(record.id, record)

    def content_hash(self, record: Record) -> bytes:
        if (
            record.id in self._original_ids
            or record.id in self._edited
            or record.id in self.substitutes.by_id
        ):
            return self.format.content_hash(record.id, record.fields)
        return self.whole.content_hash(record)

    @property
    def site(self) -> Site:
        return self.whole.site

    def _filter_layout(self, layout: Layout) -> Layout:
        """With a selection, the layout has no folders: writing a file makes its own."""
        if self.format.ids_are_paths and not self.rules.selection.is_everything:
            return {}
        if self.format.ids_are_paths and "folders" in layout:
            folders = [
                each
                for each in layout["folders"]
                if not (self.rules.without_tool_files and is_tool_file(each))
                and not self._is_in_an_emptied_folder(f"{each}/")
            ]
            return {"folders": folders} if folders else {}
        return layout

    def _is_in_an_emptied_folder(self, path: str) -> bool:
        emptied = self._emptied_folders
        return bool(emptied) and not emptied.isdisjoint(remains.folders_above([path]))

    # Listing

    def _scan(self, options: ListOptions) -> Scan:
        self.held_back, self.excluded = {}, {}
        self._kept_reads = KeptReads(self.whole)
        selection = self.rules.selection
        by_path = self.format.ids_are_paths and selection.is_by_name_only
        needs_labels = not (selection.is_everything or by_path)
        select_by_reading = needs_labels and not self.traits.lists_labels
        whole = self.whole.list(
            options._replace(
                with_labels=needs_labels, allows_large_tool_files=self.rules.without_tool_files
            )
        )
        listing = self._filter_by_listing(whole)
        if self.rules.erasures and self.rules.erasures.are_any:
            listing = self._filter_erased(list(listing), self.rules.erasures)
        if select_by_reading or self.rules.secrets in ("refuse", "skip", "redact"):
            listing = self._filter_by_reading(list(listing), select_by_reading=select_by_reading)
        is_empty = True
        for listed in listing:
            is_empty = False
            yield self._listed_substitute(listed) if listed.id in self.substitutes.by_id else listed
        is_first, self._was_listed = not self._was_listed, True
        if is_first and is_empty and self.rules.must_match and self._has_no_match():
            raise self.nothing_selected()
        user_id = selection.user_id if is_first and self.rules.must_be_one_person else None
        if user_id and (members := members_of(user_id, self.owners)):
            raise is_a_group(user_id, self.identity, members)
        if is_first and self.rules.secrets == "refuse" and self.secrets_found:
            raise Refused(
                f"{self.secrets_in_words()}; nothing was written",
                code="secrets-found",
                hint="To restore them too, choose --secrets warn."
                if self.rules.must_be_whole
                else "Remove the secrets from the source, or choose --secrets skip or "
                "--secrets redact.",
            )
        self.whole_layout = whole.overview.layout
        excluded = map(self._as_left_out, self.excluded)
        return replace(
            whole.overview,
            layout=self._filter_layout(whole.overview.layout),
            left_out=[*whole.overview.left_out, *excluded],
            links_left_out=list(filter(selection.picks_name, whole.overview.links_left_out)),
            held_back=self.held_back.keys(),
        )

    def _listed_substitute(self, listed: Listed) -> Listed:
        substitute = self.substitutes.by_id[listed.id]
        return Listed.of(substitute) if list(self.read([listed.id])) == [substitute] else listed

    def _as_left_out(self, record_id: str) -> LeftOut:
        name, why = secrets.redact_text(record_id), self.excluded[record_id]
        if why is Excluded.SECRET:
            return LeftOut(name, secrets.as_reason(self._facts[record_id].secret_kinds))
        return LeftOut(name, why)

    def _filter_by_listing(self, listing: Iterable[Listed]) -> Iterator[Listed]:
        """Hold back whatever the listing alone shows to be unwanted."""
        selection, has_paths = self.rules.selection, self.format.ids_are_paths
        checks_path = has_paths and not selection.is_everything
        checks_tools = has_paths and self.rules.without_tool_files
        # A store that is wholly the user's is given a selection without --user-id.
        is_anothers = selection.user_id and not self.format.owner
        for found in listing:
            label = found.label
            listed = found._replace(label=None) if label else found  # to keep less in memory
            if (
                is_anothers
                or (label and not selection.picks(label))
                or (checks_path and not selection.picks_name(listed.id))
            ):
                self.held_back[listed.id] = listed
            elif checks_tools and is_tool_file(listed.id):
                self._exclude(listed, Excluded.TOOL_FILE)
            elif has_paths and self.rules.without_env_files and is_for_secrets(listed.id):
                self._exclude(listed, Excluded.ENV_FILE)
            else:
                yield listed

    def _filter_erased(self, listing: list[Listed], erasures: Erasures) -> Iterator[Listed]:
        """Hold back the erased records, and remove other records' references to them."""
        self.erased_part = erasures.among(listing)
        erased, trimmed = self.erased_part.ids, self.erased_part.trimmed
        self._edited = dict(trimmed)
        if self.format.ids_are_paths:
            staying = remains.folders_above(each.id for each in listing if each.id not in erased)
            self._emptied_folders = remains.folders_above(erased) - staying
        for listed in listing:
            if listed.id in erased:
                self._exclude(listed, Excluded.ERASED)
                continue
            if (erased or trimmed) and remains.may_refer_to_others(listed.id, self.format):
                old = self._edited.get(listed.id) or next(self.whole.read([listed.id]), None)
                if new := old and remains.after_erasure(old, erased, trimmed, self.site):
                    self._edited[listed.id] = new
            yield Listed.of(self._edited[listed.id]) if listed.id in self._edited else listed

    def _filter_by_reading(
        self, listing: list[Listed], *, select_by_reading: bool
    ) -> Iterator[Listed]:
        self._read_new_versions(listing)
        for listed in listing:
            facts = self._facts.get(listed.id)
            if facts is None:  # it was deleted just now, which reading it again will show
                yield listed
            elif facts.belongs_to:
                yield from self._filter_embedding(
                    listed, facts.belongs_to, select_by_reading=select_by_reading
                )
            elif select_by_reading and not self.rules.selection.picks(facts.label):
                self.held_back[listed.id] = listed
            elif not facts.secret_kinds:
                yield listed
            else:
                self.secrets_found[secrets.redact_text(listed.id)] = facts.secret_kinds
                if self.rules.secrets in ("withhold", "warn", "refuse"):
                    yield listed
                elif facts.redacted:
                    self._original_ids[facts.redacted.id] = listed.id
                    yield facts.redacted
                else:
                    self._exclude(listed, Excluded.SECRET)

    def _filter_embedding(
        self, listed: Listed, owner_id: str, *, select_by_reading: bool
    ) -> Iterator[Listed]:
        """Keep an embedding if its text is copied, unless that text is redacted."""
        owner = self._facts.get(owner_id)
        if select_by_reading and not (owner and self.rules.selection.picks(owner.label)):
            self.held_back[listed.id] = listed
        elif owner and owner.secret_kinds and self.rules.secrets in ("skip", "redact"):
            self._exclude(listed, Excluded.EMBEDDING)
        else:
            yield listed

    def _exclude(self, listed: Listed, why: Excluded) -> None:
        self.held_back[listed.id], self.excluded[listed.id] = listed, why

    def _read_new_versions(self, listing: Iterable[Listed]) -> None:
        versions = {
            each.id: each.version
            for each in listing
            if not (known := self._facts.get(each.id)) or known.version != each.version
        }
        for stored in self._read_many(self.whole, list(versions)):
            record = self._edited.get(stored.id, stored)
            version = versions[record.id]
            kinds = secrets.kinds_in(record) if self.rules.secrets else ()
            listed = None
            if kinds and self.rules.secrets == "redact" and (redacted := self._redact(record)):
                # The journal remembers a record's content by its version, so that must differ too.
                content_hash = bytes.fromhex(redacted.version)
                listed = Listed(redacted.id, REDACTED + redacted.version, content_hash)
            label = self.format.label(record)
            if label.owner:
                self.owners.add(label.owner)
            self._facts[record.id] = _RecordFacts(
                version, label, self.site.derived_from(record), kinds, listed
            )

    def _has_no_match(self) -> bool:
        return bool(self.not_selected) and not self.excluded

    @property
    def lacks_user(self) -> bool:
        """Whether the last listing showed that --user-id matches nobody here."""
        selection = self.rules.selection
        return bool(selection.user_id) and not any(map(selection.picks_owner, self.owners))

    @property
    def of_other_owners(self) -> set[str]:
        """The ids of the records that --user-id held back."""
        picks, facts = self.rules.selection.picks_owner, self._facts
        return {
            each
            for each in self.held_back
            if not picks(facts[each].label.owner if each in facts else None)
        }

    def others_in(self, target: Source, ids: Sequence[str]) -> Iterator[str]:
        """Yield those of the target's records that --user-id makes none of this run's business."""
        selection = self.rules.selection
        if selection.user_id and target.format.owner and not target.site.partition:
            records = self._read_many(target, ids)
            yield from (e.id for e in records if not selection.picks_owner(target.owner_of(e)))

    def nothing_selected(self) -> Refused:
        selection = self.rules.selection
        if selection.user_id and self.lacks_user:
            owners = self.owners or ({self.owner} if self.owner else set())
            return no_such_user(selection.user_id, self.identity, owners)
        return nothing_selected(selection, self.identity, self.names_not_selected())

    def names_not_selected(self) -> list[str]:
        return [
            secrets.redact_text(known.label.name if (known := self._facts.get(each)) else each)
            for each in sorted(self.held_back, key=is_tool_file)
        ]

    # Secrets

    def secrets_in_words(self) -> str:
        found = [f"{name} ({', '.join(kinds)})" for name, kinds in self.secrets_found.items()]
        source = f"the profile {self.profile}" if self.profile else "the source"
        return f"{source} has {count(len(found), 'record')} with a secret: {some(sorted(found))}"

    def note_secrets(self, record: Record) -> tuple[str, ...]:
        """As `secrets.kinds_in`, and adds what it finds to `secrets_found`."""
        if kinds := secrets.kinds_in(record):
            original_id = self._original_ids.get(record.id, record.id)
            self.secrets_found[secrets.redact_text(original_id)] = kinds
        return kinds

    def _redact(self, record: Record) -> Record | None:
        """Return the record without its secrets, or None if one is in its name, which must stay."""
        redacted = self.format.edited(record, secrets.redact_fields(record.fields))
        return None if secrets.kinds_in(redacted) else redacted
