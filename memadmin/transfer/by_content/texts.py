"""An index of the text that a target holds, so that no text is copied under a second name."""

from collections.abc import Container, Iterable
from datetime import datetime

from memadmin.model.format import Format, Passage
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file


class TargetTexts:
    def __init__(self, format: Format, records: Iterable[Record], *, now: datetime) -> None:
        # By the hash of a text: the ids of the records that hold it, and whether each has expired.
        self._holders: dict[bytes, dict[str, bool]] = {}
        self.versions: dict[str, str] = {}  # of the records whose id could have another spelling
        for record in records:
            if not record.id.isascii():
                self.versions[record.id] = record.version
            if format.ids_are_paths and is_tool_file(record.id):
                continue  # an editor's backup of a note cannot stand for the note
            for part in format.memories(record, now=now):
                if isinstance(part, Passage):
                    self._holders.setdefault(part.text_hash, {})[record.id] = part.expired

    def holder(self, memory: Passage, preferred_id: str | None) -> str | None:
        """Return the id of a record with the memory's text. A live memory needs a live record."""
        holders = self._holders.get(memory.text_hash, {})

        def is_usable(record_id: str) -> bool:
            return memory.expired or not holders[record_id]

        if preferred_id in holders and is_usable(preferred_id):
            return preferred_id
        return next(filter(is_usable, holders), None)

    def coverage(self, text_hashes: Container[bytes]) -> tuple[set[str], set[str]]:
        """Return the records that hold only these texts, and those that hold other text as well."""
        with_these: set[str] = set()
        with_others: set[str] = set()
        for text_hash, holders in self._holders.items():
            (with_these if text_hash in text_hashes else with_others).update(holders)
        return with_these - with_others, with_these & with_others
