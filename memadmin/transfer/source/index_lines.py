"""Keeps the index line of a note that is left out from reaching the target.

The run sees the source's index, such as MEMORY.md, without that line. The stores therefore never
agree on the line, so a sync in the other direction takes it for the source's own addition, and
keeps it. A line that has reached the target earlier stays there, as the note's earlier copy does.
"""

from collections.abc import Callable, Collection, Iterable, Sequence

from memadmin.model import secrets
from memadmin.model.format_parts import TableOfContents
from memadmin.model.record import Record
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan.model import Item, Overwrite
from memadmin.transfer.plan.policy import TransferPolicy
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


class IndexLines:
    """Use it once both stores have been listed."""

    def __init__(self, state: State, ports: Ports, policy: TransferPolicy) -> None:
        self._state = state
        self._ports = ports
        self._policy = policy
        formats = ports.source.format, ports.target.format
        indexes = (each.index for each in formats if isinstance(each.index, TableOfContents))
        self._contents = contents = next(indexes, None)
        ids = contents.ids if contents and ports.source.format.ids_are_paths else ()
        self.ids = [each for each in ids if each in state.source.records]  # the source's indexes

    def trim(
        self,
        index_id: str,
        held_ids: Iterable[str],
        *,
        in_target: Sequence[str],
        was_agreed: Callable[[str], bool] | None = None,
    ) -> None:
        """Have the source give its index without the lines about the records that are left out.

        `held_ids` are those, apart from the ones that the source's filter holds back. `in_target`
        has the ids of the target's version of the index, and `was_agreed` tells which lines the two
        stores have agreed on, if the journal knows.
        """
        source, contents = self._ports.source, self._contents
        left_out = set(self._state.source.overview.held_back)
        if not self._policy.screens_one_kind:  # a restore of the index alone needs all its lines
            left_out -= self._state.target.links.keys()
        left_out.update(held_ids)
        if not (left_out and contents and isinstance(source, FilteredSource)):
            return
        for index in list(self._ports.pool.read(source, [index_id])):
            if not contents.linked_among(index, left_out):
                continue
            theirs = self._text_in_target(in_target).split("\n")
            shared = list(filter(was_agreed, theirs)) if was_agreed else theirs
            if fields := contents.without_lines_about(index, left_out, shared, unless=was_agreed):
                trimmed = source.format.record(index_id, fields)
                source.substitutes.add(trimmed, of=index)
                fingerprint = self._ports.job.fingerprint(source.content_hash(trimmed))
                self._state.source.records[index_id] = Item(index_id, trimmed.version, fingerprint)

    def is_completed(self, index_id: str, new_ids: Collection[str], copy: Sequence[str]) -> bool:
        """Whether the target's copy of an index lacks only the lines about these new records."""
        contents = self._contents
        for index in self._ports.pool.read(self._ports.source, [index_id]) if new_ids else ():
            if contents and (fields := contents.without_lines_about(index, new_ids, ())):
                return bool(fields.get("text") == self._text_in_target(copy))
        return False

    # For a copy within one kind, which knows a record by its id

    def trim_for_a_copy(self) -> None:
        links = self._state.target.links
        for index_id in self.ids:
            in_target = [index_id] if index_id in links else []
            self.trim(index_id, self._screened_out(index_id), in_target=in_target)

    def copies_to_complete(self) -> dict[str, Overwrite]:
        """Return the indexes that an earlier run copied without the lines of some notes."""
        links = self._state.target.links
        lacking = self._state.source.records.keys() - links.keys() if self.ids else set()
        return {
            each: Overwrite(each, link.fingerprint, is_index=True, loses_text=False)
            for each in self.ids
            if (link := links.get(each)) and link.role == "copy"
            if self.is_completed(each, lacking, [each])
        }

    def _screened_out(self, index_id: str) -> list[str]:
        """Read the notes that the index links to, since a copy may screen them only later."""
        source, pool, contents = self._ports.source, self._ports.pool, self._contents
        if not (contents and (self._policy.private == "skip" or self._policy.screens_one_kind)):
            return []
        notes = self._state.source.records.keys() - set(self.ids)
        indexes = list(pool.read(source, [index_id]))
        linked = [note for index in indexes for note in contents.linked_among(index, notes)]
        return [each.id for each in pool.read(source, linked) if self._is_screened_out(each)]

    def _is_screened_out(self, record: Record) -> bool:
        if self._policy.secrets == "withhold" and secrets.kinds_in(record):
            return True
        memories = self._ports.source.site.memories(record)
        return self._policy.private == "skip" and any(each.is_private for each in memories)

    def _text_in_target(self, ids: Sequence[str]) -> str:
        target = self._ports.target
        records = self._ports.pool.read(target, ids)
        if target.format.ids_are_paths:
            return "".join(each.fields.get("text", "") for each in records)
        return "".join(memory.first_text for e in records for memory in target.site.memories(e))
