"""Recognises the target's copies of the records that a filter held back or redacted."""

from collections.abc import Iterator, Sequence, Set

from memadmin.kinds.store import ListOptions
from memadmin.model import secrets
from memadmin.model.other_versions import place_other_version
from memadmin.model.record import Label, Record
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.filtered.rules import Excluded
from memadmin.transfer.filtered.source import REDACTED, FilteredSource
from memadmin.transfer.plan import events
from memadmin.transfer.plan.model import Item, Link
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


def find_held_back_copies(state: State, ports: Ports) -> events.HeldBackCopiesFound:
    """Find the target's copies of the records that the source's filter held back.

    The run must leave such a copy alone. It is not stale, and it is not unrelated data.
    """
    if not isinstance(ports.source, FilteredSource):
        return events.HeldBackCopiesFound(set(), ())
    return _Search(state, ports, ports.source).run()


def find_redacted_forms(state: State, ports: Ports) -> events.RedactedFormsFound:
    """Work out the fingerprints that the source's records have once they are redacted.

    Without them, an undo would mistake a redacted copy for one whose original is gone.
    """
    source = ports.source
    fingerprints: set[bytes] = set()
    if any(item.version.startswith(REDACTED) for item in ports.job.items()):
        for record in ports.pool.read(source, state.source.records):
            if secrets.kinds_in(record):
                redacted = source.format.edited(record, secrets.redact_fields(record.fields))
                fingerprints.update(_fingerprints_of_copies(redacted, ports))
    return events.RedactedFormsFound(fingerprints)


def _fingerprints_of_copies(record: Record, ports: Ports) -> Iterator[bytes]:
    """Yield the fingerprint of each record that a copy could make of this source record."""
    format, site = ports.target.format, ports.target.site
    yield ports.job.fingerprint(format.content_hash(record.id, record.fields))
    for memory in site.memories(record) if format.keeps_other_versions else ():
        if isinstance(placed := place_other_version(memory, site), Record):
            yield ports.job.fingerprint(bytes.fromhex(placed.version))


class _Search:
    """Looks at names and the journal first, and reads held-back records only as a last resort."""

    def __init__(self, state: State, ports: Ports, source: FilteredSource) -> None:
        self._state, self._ports, self._source = state, ports, source
        self._read: list[Item] = []

    def run(self) -> events.HeldBackCopiesFound:
        source, target = self._state.source, self._state.target
        selected = source.fingerprints()
        unmatched = [
            link
            for link in target.with_status("active", "hidden")
            if link.fingerprint not in selected
        ]
        known = {item.fingerprint for item in source.held_back.values()}
        keeps_ids = not target.traits.assigns_ids
        found = {
            link.target_id
            for link in unmatched
            if link.fingerprint in known or (keeps_ids and link.target_id in source.held_back)
        }
        unknown = [link.target_id for link in unmatched if link.target_id not in found]
        found.update(self._source.others_in(self._ports.target, unknown))
        found.update(self._by_origin([each for each in unmatched if each.target_id not in found]))
        in_doubt = [
            link
            for link in unmatched
            if link.target_id not in found and self._needs_explaining(link)
        ]
        # Leave tool files out: a copy is stale even if an editor's backup file still has its text.
        tools = {each for each, why in self._source.excluded.items() if why is Excluded.TOOL_FILE}
        found.update(self._by_content(in_doubt, source.held_back.keys() - tools))
        not_ours = [
            each for each in in_doubt if each.role != "copy" and each.target_id not in found
        ]
        found.update(self._by_content(not_ours, tools))
        return events.HeldBackCopiesFound(found, self._read)

    def _by_origin(self, links: Sequence[Link]) -> Iterator[str]:
        """Yield the copies that the journal shows were made from a record that is held back."""
        copies = {link.target_id: link.fingerprint for link in links if link.role == "copy"}
        origins = self._ports.job.source_ids_of(set(copies.values())) if copies else {}
        source, rules = self._state.source, self._source.rules
        tools_left_out = rules.without_tool_files and self._source.format.ids_are_paths
        # If a memory no longer fits the target, its earlier copy is the only one there.
        left_out = {note.name for note in source.notes if note.kind == "unfit"}
        left_out.update(source.held_back)
        original_gone = {}
        for target_id, fingerprint in copies.items():
            origin = origins.get(fingerprint, "")
            names = (origin, origin.rpartition("#")[0])  # a memory inside a file is FILE#PLACE
            if any(name in left_out for name in names) or (tools_left_out and is_tool_file(origin)):
                yield target_id
            elif not any(name in source.records or name in source.items for name in names):
                original_gone[target_id] = origin
        if not rules.selection.is_everything:
            yield from original_gone.keys() - set(self._certainly_selected(original_gone))

    def _certainly_selected(self, origins: dict[str, str]) -> Iterator[str]:
        """Yield the copies whose deleted original the selection would have picked.

        All that is left of an original is its path or id and, in Agent Memory, its session.
        """
        source, selection, target = self._source, self._source.rules.selection, self._ports.target
        if target.traits.assigns_ids:
            sessions = {}
            if selection.session and origins:
                labelled = target.list(ListOptions(with_labels=True))
                sessions = {each.id: each.label.session for each in labelled if each.label}
            for target_id, origin in origins.items():
                is_known = target_id in sessions or not selection.session
                if origin and is_known and selection.picks(Label(origin, sessions.get(target_id))):
                    yield target_id
        elif selection.is_by_name_only and source.format.ids_are_paths:
            for target_id, origin in origins.items():
                if origin and all(map(selection.picks_name, {origin, origin.partition("#")[0]})):
                    yield target_id

    def _needs_explaining(self, link: Link) -> bool:
        """Whether the record would stop the run, or be pruned, if it stayed unexplained."""
        target = self._ports.target
        if link.role == "copy" and target.traits.assigns_ids:
            return False  # one copy stands for all the memories with its text
        is_tool = target.format.ids_are_paths and is_tool_file(link.target_id)
        return not (self._state.goal.keeps_other_memories or is_tool)

    def _by_content(self, links: Sequence[Link], among: Set[str]) -> Iterator[str]:
        """Read the held-back records in `among`, and yield the links that are copies of them."""
        if not links:
            return
        ports, whole, held_back = self._ports, self._source.whole, self._state.source.held_back
        ids = [each.id for each in held_back.values() if each.id in among and not each.fingerprint]
        fingerprints: set[bytes] = set()
        for record in ports.pool.watch(ports.pool.read(whole, ids), len(ids)):
            fingerprints.update(_fingerprints_of_copies(record, ports))
            fingerprint = ports.job.fingerprint(whole.content_hash(record))
            self._read.append(Item(record.id, held_back[record.id].version, fingerprint))
        yield from (link.target_id for link in links if link.fingerprint in fingerprints)
