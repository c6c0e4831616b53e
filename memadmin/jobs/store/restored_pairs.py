"""Tells the syncs of a store what a restore has done to it, which they cannot see for themselves.

| The store | What its next sync does |
|---|---|
| Lacks a memory that it had lost, and that the archive lacks too | Brings it back |
| Was refilled with an older version | Brings the newer one |
| Was refilled with a memory that was deleted since | Deletes it again |
| Was given an older version or a deleted memory on purpose | Carries it over, as an edit |

In this module an agreement's `source` is always the store that is restored.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

from memadmin.jobs.store import identities
from memadmin.jobs.store.copy_journal import locked_pair
from memadmin.kinds.registry import format_in_name, format_of
from memadmin.model.format import Format
from memadmin.model.format_parts import TableOfContents
from memadmin.model.selection import Selection
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.plan.agreement import AHEAD, Agreement, Held, Side, fingerprints_of
from memadmin.transfer.plan.model import Link
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.ports import Ports

_UNKNOWN = b""  # a fingerprint that no record has


class _Pair(NamedTuple):
    job: Job
    ours: str  # the identities of the stores
    other: str
    is_reversed: bool  # whether the job goes from the other store to ours

    @property
    def other_is_in_a_hub(self) -> bool:
        return identities.is_in_a_hub(self.other)

    @property
    def other_format(self) -> Format | None:
        if self.other_is_in_a_hub:
            return format_in_name(identities.name_in_its_hub(self.other))
        return format_of(self.other)

    @property
    def goes_both_ways(self) -> bool:
        return self.job.last_kind() == "sync" and self.job.agreements.are_synced_back()

    def load(self) -> list[Agreement]:
        return list(map(self._turned, self.job.agreements.load()))

    def save(self, agreements: Sequence[Agreement]) -> None:
        """Each takes the place of the row with its number, if it has one."""
        by_key = {str(key): self._turned(each) for key, each in enumerate(agreements)}
        self.job.agreements.save(by_key, by_key)

    def _turned(self, agreed: Agreement) -> Agreement:
        return agreed.reversed() if self.is_reversed else agreed


class _Contents:
    """What the store holds at one moment."""

    def __init__(self, links: Mapping[str, Link]) -> None:
        self.by_id = {each: link for each, link in links.items() if link.status != "gone"}
        self.by_fingerprint = {link.fingerprint: link for link in self.by_id.values()}

    def has_some_version(self, side: Side) -> bool:
        return any(e.id in self.by_id or e.fingerprint in self.by_fingerprint for e in side.records)

    def same_version(self, side: Side) -> tuple[Held, ...]:
        found = [self.by_fingerprint.get(each.fingerprint) for each in side.records]
        return tuple(_held(link) for link in found if link) if all(found) else ()

    def older_version(self, side: Side) -> Link | None:
        return next(filter(None, map(self.by_fingerprint.get, side.replaced)), None)


class RestoredPairs:
    """Call `before_writing`, then restore, then call `after_writing` however that has ended."""

    def __init__(
        self,
        ports: Ports,
        policy: CopyPolicy,
        selection: Selection,
        journal: Journal,
        locks: ExitStack,
    ) -> None:
        self._ports = ports
        self._journal = journal
        self._locks = locks
        self._selection = selection
        self._overwrites = policy.overwrite or policy.exact
        self._is_whole = not selection.is_narrowed
        self._is_plain = self._is_whole and not (self._overwrites or policy.merge)
        self._pairs: list[_Pair] = []
        self._refilled: set[_Pair] = set()  # those for which the store had lost its memories
        self._held_before: Set[bytes] = frozenset()

    def before_writing(self, links: Mapping[str, Link]) -> None:
        """Record what the store has lost. Then even a restore that is killed deletes nothing."""
        target = self._ports.target
        self._pairs = [e for e in self._synced_pairs if identities.includes(target, e.ours)]
        if not self._pairs:
            return
        contents = _Contents(links)
        self._held_before = set(contents.by_fingerprint)
        for pair in self._pairs:
            pair.job.secret_names.list_ids = self._ports.job.secret_names.list_ids
            self._locks.enter_context(locked_pair(self._journal, pair.ours, pair.other))
            loaded = pair.load()
            pair.job.agreements.forget(e for e in loaded if _is_outdated(e, contents))
            expected = [e for e in loaded if _is_expected(e) and not _is_outdated(e, contents)]
            lacking = sum(
                each.source.standing == "absent" or not contents.has_some_version(each.source)
                for each in expected
            )
            # An owner may delete a few memories, and restore others, between two syncs.
            if lacking and (self._is_plain or lacking * 2 > len(expected)):
                self._refilled.add(pair)
                # What an agent has written in the emptied store, such as a new index, is no edit.
                pair.save([_as_lost(e) for e in expected if not contents.same_version(e.source)])

    def after_writing(self) -> None:
        if not self._pairs:
            return
        contents = _Contents(self._ports.job.links())
        # A link with that role may be from an earlier run of this restore, which was killed.
        written = {
            fingerprint: link
            for fingerprint, link in contents.by_fingerprint.items()
            if link.role == "copy" or fingerprint not in self._held_before
        }
        for pair in self._pairs:
            if pair in self._refilled:
                found = (self._found_again(each, contents, pair) for each in pair.load())
                pair.save(list(filter(None, found)))
            if self._overwrites:
                self._count_as_edits(pair, written.keys())
            if pair.goes_both_ways and pair.other_format is self._ports.target.format:
                pair.save(list(self._of_the_unsynced(pair, written)))

    @cached_property
    def _synced_pairs(self) -> list[_Pair]:
        """Every pair that the journal has synced, once for each of its stores."""
        pairs = {}
        for job, source, target in self._ports.job.pairs_with_agreements():
            if job.last_kind() == "sync" or job.agreements.are_synced_back():
                pairs[source, target] = _Pair(job, source, target, is_reversed=False)
                pairs[target, source] = _Pair(job, target, source, is_reversed=True)
        return list(pairs.values())

    def _found_again(self, agreed: Agreement, contents: _Contents, pair: _Pair) -> Agreement | None:
        """Return the agreement on a lost memory that is back in a version that the pair knows.

        Any other version stays new, so that a sync finds a conflict, or joins the two lists.
        """
        ours, theirs = agreed.source, agreed.target
        if ours.standing != "absent" or theirs.standing == "absent" or agreed.under_way:
            return None
        is_back = ours._replace(standing="agreed")
        if same := contents.same_version(ours):
            entries = self._entries(same[0].id, pair)
            return agreed._replace(source=is_back._replace(records=same), entries=entries)
        older = contents.older_version(ours)
        is_simple = len(ours.records) == 1 and not ours.is_shared
        if not (is_simple and (older or contents.has_some_version(ours))):
            return None
        entries = self._entries(older.target_id if older else ours.records[0].id, pair)
        if self._overwrites and entries is None:
            return agreed._replace(source=is_back)  # so it counts as edited
        if older is None:
            return None
        replaced = tuple(each for each in ours.replaced if each != older.fingerprint)
        return agreed._replace(
            source=is_back._replace(records=(_held(older),), content=None, replaced=replaced),
            target=theirs._replace(standing="newer") if theirs.standing == "agreed" else theirs,
            entries=entries,
        )

    def _entries(self, record_id: str, pair: _Pair) -> tuple[bytes, ...] | None:
        """Return a fingerprint of each of the record's entries, if it is a list."""
        store, other = self._ports.target, pair.other_format
        rules = [each for each in (store.format.lists, other and other.lists) if each]
        for record in self._ports.pool.read(store, [record_id]) if rules else ():
            for memory in store.site.memories(record)[:1]:
                text, index = memory.first_text, store.format.index
                if isinstance(index, TableOfContents) and record_id == index.main_id:
                    text = index.owners_lines(record)
                for lists in rules:
                    if not memory.raw and lists.is_list(memory):
                        return lists.entries(text, self._ports.job.fingerprint)
        return None

    def _count_as_edits(self, pair: _Pair, written: Set[bytes]) -> None:
        """Forget that these versions were replaced, also in the pairs that they travel on to."""
        in_archive = {item.fingerprint for item in self._ports.job.items()}.union(written)
        edited = []
        for agreed in pair.load():
            ours = agreed.source
            is_as_archived = fingerprints_of(ours.records) <= in_archive
            if _is_to_catch_up(agreed) and is_as_archived and self._selection.picks(ours.label):
                edited.append(_as_ahead(agreed))
            elif not written.isdisjoint(ours.replaced):
                edited.append(agreed)
        pair.save([each.forgetting_replaced_versions() for each in edited])
        origins = {side.origin for each in edited for side in (each.source, each.target)}
        for onward in self._synced_pairs if origins else ():
            if onward.ours == pair.other and all(onward.other != e.ours for e in self._pairs):
                with locked_pair(self._journal, onward.ours, onward.other):
                    same = (each for each in onward.load() if each.source.origin in origins)
                    onward.save([each.forgetting_replaced_versions() for each in same])

    def _of_the_unsynced(self, pair: _Pair, written: Mapping[bytes, Link]) -> Iterator[Agreement]:
        """Yield an agreement for each restored record that the pair may have deleted."""
        store = self._ports.target
        records = [record for each in pair.load() for record in each.source.records]
        ids = {*store.format.index_ids, *(each.id for each in records)}
        unknown = written.keys() - fingerprints_of(records)
        carried = pair.job.agreements.carried(unknown) if unknown else set()
        links = {
            link.target_id: link
            for link in map(written.__getitem__, unknown if pair.other_is_in_a_hub else carried)
            if link.target_id not in ids and not is_tool_file(link.target_id)
        }
        catches_up = pair in self._refilled and self._is_whole and not self._overwrites
        for record in self._ports.pool.read(store, sorted(links)):
            link = links[record.id]
            ours = Side(record.id, store.format.label(record), (_held(link),))
            nothing = ours._replace(records=(), standing="absent")
            if not catches_up:
                yield Agreement(ours._replace(standing="won"), nothing)
            else:
                theirs = ours if link.fingerprint in carried else nothing
                yield Agreement(ours._replace(standing="restored"), theirs)


def _is_outdated(agreed: Agreement, contents: _Contents) -> bool:
    """Whether an earlier restore has noted it, about a record that has changed since."""
    return agreed.source.standing == "restored" and not contents.same_version(agreed.source)


def _is_to_catch_up(agreed: Agreement) -> bool:
    """Whether an earlier restore has only refilled the store, so a sync would undo that."""
    is_behind = (agreed.source.standing, agreed.target.standing) == ("agreed", "newer")
    return agreed.source.standing == "restored" or is_behind


def _as_ahead(agreed: Agreement) -> Agreement:
    if agreed.source.standing == "restored":
        theirs = agreed.target._replace(records=(), standing="absent")
    elif agreed.entries is not None:
        return agreed._replace(entries=())  # so the two lists are joined, and lose no entry
    else:
        theirs = agreed.target._replace(standing="agreed")
    return agreed._replace(target=theirs).with_standing("source", "won")


def _is_expected(agreed: Agreement) -> bool:
    """Whether the store should have the memory, for all that the pair knows."""
    is_going = agreed.under_way and agreed.under_way.is_deletion
    return bool(agreed.source.records) and agreed.source.standing != "deleted" and not is_going


def _as_lost(agreed: Agreement) -> Agreement:
    ours = agreed.source
    if agreed.under_way or ours.standing in AHEAD:  # the other store may never have had those
        ours = ours._replace(records=tuple(Held(each.id, _UNKNOWN) for each in ours.records))
    return agreed._replace(source=ours._replace(standing="absent"), entries=None, under_way=None)


def _held(link: Link) -> Held:
    return Held(link.target_id, link.fingerprint)
