"""Carries out the planner's steps, and reports what happened as events."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import assert_never

from memadmin.base import ownership
from memadmin.base.times import roughly
from memadmin.kinds.store import ListOptions, Source, WriteCheck, Writes
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file
from memadmin.model.traits import Traits
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan import events, steps
from memadmin.transfer.plan.model import Item
from memadmin.transfer.plan.policy import CopyPolicy, RunPolicy
from memadmin.transfer.plan.source_state import SourceState
from memadmin.transfer.plan.state import Goal, State
from memadmin.transfer.plan.target_state import TargetState
from memadmin.transfer.ports import Ports
from memadmin.transfer.recorder import Recorder
from memadmin.transfer.sender import ReadItems, Sender
from memadmin.transfer.source.held_back import find_held_back_copies, find_redacted_forms
from memadmin.transfer.source.reader import SourceReader
from memadmin.transfer.workers import batches

_ITEMS_IN_ONE_EVENT = 500


def initial_state(ports: Ports, policy: RunPolicy, goal: Goal) -> State:
    """Return the state with which a run begins: what the journal knows of the target."""
    history = ports.job.history()
    if policy.verify == "full" and not ports.target.traits.assigns_ids:
        for link in history.links.values():
            link.version = ""  # so that each file is read, even if its size and times are the same
    return State(
        policy,
        SourceState(ports.source.identity, ports.source.traits),
        TargetState(
            ports.target.identity,
            ports.target.traits,
            history,
            ids_are_paths=ports.target.format.ids_are_paths,
        ),
        goal,
    )


class Performer:
    def __init__(
        self,
        state: State,
        ports: Ports,
        read_items: ReadItems | None = None,
        read_as: CopyPolicy | None = None,
    ) -> None:
        """A sync gives `read_items`, since it makes its items in its own way."""
        self.state = state
        self.ports = ports
        self._recorder = Recorder(state, ports)
        self._source = SourceReader(state, ports, self._recorder, read_as or CopyPolicy())
        self._sender = Sender(state, ports, read_items or self._source.read, self._recorder)

    def perform_all(self, planned: Iterable[steps.Step]) -> None:
        """Carry out each step before asking for the next, which may depend on it."""
        for step in planned:
            self.ports.pool.halt.check()
            self._recorder.save()  # what the planner concluded is on disk before it is acted on
            self._perform(step)
            self._recorder.save()
            del step  # it can be large, and the planner is about to make the next
        self._recorder.save()

    def save(self) -> None:
        self._recorder.save()

    def _perform(self, step: steps.Step) -> None:
        target = self.ports.target
        match step:
            case steps.ListSource():
                self._source.list(trust_journal=self._trusts_versions(self.state.source.traits))
            case steps.ConvertSource():
                self._source.convert()
            case steps.CheckWrites():
                self._check_writes(step)
            case steps.ReadSource():
                for _ in self._source.read(step.ids):
                    pass
            case steps.FindHeldBackCopies():
                self._recorder.record(find_held_back_copies(self.state, self.ports))
            case steps.FindRedactedForms():
                self._recorder.record(find_redacted_forms(self.state, self.ports))
            case steps.CheckSource():
                self._source.check(read_everything=step.read_everything)
            case steps.ListTarget():
                self._list_target()
            case steps.ReadTarget():
                self._read_target(step)
            case steps.Probe():
                self._for_each(step.ids, lambda target_id: self._probe(target_id, step.tries))
            case steps.PrepareTarget():
                if target.path:
                    ownership.create_parents(target.path)
                target.prepare(self._source.layout())
            case steps.RemoveDrafts():
                if target.remove_drafts:
                    target.remove_drafts()
            case steps.Copy() | steps.Rewrite():
                withheld = len(self.state.source.withheld)
                self._sender.send(step)
                if len(self.state.source.withheld) > withheld:  # their earlier copies are not stale
                    self._perform(steps.FindHeldBackCopies())
            case steps.DeleteCopies():
                self._delete([action.target_id for action in step.actions])
            case steps.Wait():
                self.ports.pool.observer.note(f"{step.reason}; waiting {roughly(step.seconds)}.")
                self.ports.clock.sleep(step.seconds)
            case _:
                assert_never(step)

    def _check_writes(self, step: steps.CheckWrites) -> None:
        source, target = self.ports.source, self.ports.target
        state, job = self.state, self.ports.job
        whole_target = target.vectors.tables if target.vectors else target.identity
        writes = Writes(
            step.number,
            same_kind=source.format is target.format and not step.any_rebuilt,
            layout=self._source.layout(),
            source=source.whole if isinstance(source, FilteredSource) else source,
            source_ids=[*state.source.records, *state.source.held_back],
            selected_ids=list(state.source.records),
            any_redacted=isinstance(source, FilteredSource) and bool(source.redacted),
            follows_earlier_run=any(link.role == "copy" for link in state.target.links.values()),
            allowed=state.policy.allowed,
            earlier_model=job.embedding_model(whole_target),
            save_model=lambda model: job.save_embedding_model(whole_target, model),
        )
        check = target.check_writes(writes) if target.check_writes else WriteCheck()
        self._recorder.record(events.TargetObjected(check.refusals, check.remarks))

    def _trusts_versions(self, traits: Traits) -> bool:
        """Whether an unchanged version spares a read. With --verify full, a file's does not."""
        return self.state.policy.verify != "full" or traits.assigns_ids

    def _list_target(self) -> None:
        fingerprint = self.ports.job.fingerprint
        source, target = self.ports.source, self.ports.target
        skips_tools = target.format.ids_are_paths and _brings_no_tool_files(source, target)
        listing = target.list(ListOptions(in_order=False, allows_large_tool_files=skips_tools))
        wanted = (each for each in listing if not is_tool_file(each.id)) if skips_tools else listing
        for listed in batches(wanted, _ITEMS_IN_ONE_EVENT):
            self.ports.pool.halt.check()
            items = [
                Item(record_id, version, content_hash and fingerprint(content_hash))
                for record_id, version, content_hash, _ in listed
            ]
            self._recorder.record(events.TargetListed(items))
        self.state.target.overview = listing.overview

    def _read_target(self, step: steps.ReadTarget) -> None:
        with closing(self._read_from_target(step.versions)) as reading:
            for event in self.ports.pool.watch(reading, len(step.versions)):
                self._recorder.record(event)

    def _read_from_target(
        self, versions: Mapping[str, str]
    ) -> Generator[events.TargetRead, None, None]:
        target, pool, fingerprint = self.ports.target, self.ports.pool, self.ports.job.fingerprint
        if target.content_hashes and not target.hiding:
            for ids in batches(versions, target.batch_size):
                pool.halt.check()
                for each, content_hash in target.content_hashes(ids):
                    yield events.TargetRead(each, versions[each], fingerprint(content_hash), False)
            return
        with closing(pool.read(target, versions)) as records:
            for record in records:
                content = fingerprint(target.content_hash(record))
                can_hide = self.ports.can_hide(record)
                yield events.TargetRead(record.id, versions[record.id], content, can_hide)

    def _probe(self, target_id: str, tries: int | None) -> None:
        if record := self.ports.recall(target_id, tries=tries):
            can_hide = self.ports.can_hide(record)
            self._recorder.record(events.Probed(target_id, record.version, can_hide))

    def _delete(self, ids: Sequence[str]) -> None:
        target, pool = self.ports.target, self.ports.pool
        links = self.state.target.links

        def is_unchanged(record: Record) -> bool:
            fingerprint = self.ports.job.fingerprint(target.content_hash(record))
            return fingerprint == links[record.id].fingerprint

        def delete_batch(batch: list[str]) -> int:
            pool.halt.check()
            outcomes = target.delete(batch, only_if=is_unchanged)
            for target_id, confirmed in zip(batch, outcomes, strict=True):
                self._recorder.record(events.DeleteEnded(target_id, confirmed))
            return len(batch)

        pool.observer.expect(len(ids))
        work = pool.map(
            delete_batch, batches(ids, target.batch_size), parallel=target.traits.parallel
        )
        with closing(work):
            for done in work:
                pool.observer.advance(done)

    def _for_each(self, ids: Sequence[str], work: Callable[[str], None]) -> None:
        pool = self.ports.pool
        with closing(pool.map(work, ids, parallel=self.ports.target.traits.parallel)) as working:
            for _ in pool.watch(working, len(ids)):
                pass


def _brings_no_tool_files(source: Source, target: Source) -> bool:
    """Whether no tool file will be copied. If so, those in the target need not be read."""
    leaves_them_out = isinstance(source, FilteredSource) and source.rules.without_tool_files
    return leaves_them_out or source.format is not target.format
