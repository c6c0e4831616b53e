"""How a record lies in a hub: a file as it is, and anything else as a small JSON file."""

import json
from contextlib import suppress

from memadmin.base import json_input, times
from memadmin.hub.history import Content, hash_of
from memadmin.kinds.shared.files.format import bytes_of, fields_of
from memadmin.model.format import Format, Site
from memadmin.model.lists import Lists
from memadmin.model.names import slug
from memadmin.model.record import Fields, Record, digest

_ENTRY_HASH_BYTES = 6


class Encoding:
    def __init__(self, format: Format) -> None:
        self.format = format

    def name_of(self, record_id: str) -> str:
        if self.format.ids_are_paths:
            return record_id
        return f"{slug(record_id)}-{hash_of(ascii(record_id).encode())[:12]}.json"

    def file_of(self, record: Record) -> Fields:
        if self.format.ids_are_paths:
            return record.fields
        text = json.dumps({"id": record.id, "fields": record.fields}, indent=2, ensure_ascii=False)
        return fields_of(f"{text}\n".encode("utf-8", "backslashreplace"), times.now())

    def record_of(self, name: str, file: Fields) -> Record | None:
        """Return None if the file holds no record of this kind under that name."""
        if self.format.ids_are_paths:
            return self.format.record(name, file)
        with suppress(ValueError):
            match json_input.loads(bytes_of(file)):
                case {"id": str(record_id), "fields": dict(fields)}:
                    if self.name_of(record_id) == name and self.format.is_valid(record_id, fields):
                        return self.format.record(record_id, fields)
        return None

    def content_of(self, record: Record, file: Fields) -> Content:
        lists, text = self.as_list(record) or (None, "")
        entries = lists.entries(text, entry_hash) if lists else ()
        return Content(hash_of(bytes_of(file)), " ".join(each.hex() for each in entries))

    def as_list(self, record: Record) -> tuple[Lists, str] | None:
        """If the record is a list, such as an index, return its rules and its text."""
        if not (lists := self.format.lists):
            return None
        if self.format.ids_are_paths:
            is_index = record.id in self.format.index_ids and "text" in record.fields
            return (lists, record.fields["text"]) if is_index else None
        match Site(self.format).memories(record):
            case [memory] if lists.is_list(memory) and not memory.marked:
                return lists, memory.text
        return None

    def with_text(self, record: Record, text: str) -> Record | None:
        if self.format.ids_are_paths:
            return self.format.record(record.id, record.fields | {"text": text, "modified": None})
        return self.format.with_text(record, text) if self.format.with_text else None


def entry_hash(data: bytes) -> bytes:
    return digest(data)[:_ENTRY_HASH_BYTES]


def entries_in(content: Content | None) -> list[bytes]:
    with suppress(ValueError):
        return [bytes.fromhex(each) for each in content.entries.split()] if content else []
    return []
