"""A folder of files. The format of each program that keeps one extends this.

A record's id is its path, and its fields are `modified` and either `text` or `base64`.
"""

import base64
import json
from collections.abc import Mapping
from datetime import datetime

from memadmin.base import times
from memadmin.model.format import Format, Placement
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.paths import stays_inside
from memadmin.model.record import Fields, Layout, Record, digest


def fields_of(data: bytes, modified: datetime) -> Fields:
    try:
        content = {"text": data.decode()}
    except UnicodeDecodeError:
        content = {"base64": base64.b64encode(data).decode()}
    return {"modified": times.iso(modified), **content}


def bytes_of(fields: Fields) -> bytes:
    if "text" in fields:
        return str.encode(fields["text"])
    return base64.b64decode(fields["base64"], validate=True)


def text_of(fields: Fields) -> str | None:
    """Return a file's text, or None if it is not text.

    UTF-8 is returned exactly as it is. UTF-16 and UTF-32 count as text only with a byte-order mark,
    as Windows saves them.
    """
    if "text" in fields:
        return str(fields["text"])
    data = bytes_of(fields)
    encoding = json.detect_encoding(data)
    try:  # without a mark, the detected encoding is a guess that many binary files would pass
        text = data.decode(encoding) if encoding in ("utf-16", "utf-32") else None
    except UnicodeDecodeError:
        return None
    return None if text is None or "\0" in text else text


def old_texts_of_file(record: Record) -> list[OldText]:
    return old_text(record.id, text_of(record.fields) or "")


class FolderFormat(Format):
    time_fields = ("modified",)
    ids_are_paths = True
    keeps_other_versions = True
    old_copies = OldCopies(old_texts_of_file)

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return _content_hash(record_id, bytes_of(fields))

    def file_record(self, path: str, data: bytes, modified: datetime) -> Record:
        return Record(path, _content_hash(path, data).hex(), fields_of(data, modified))

    def placement(self) -> Placement:
        from memadmin.kinds.shared.files.placement import FilePlacement

        return FilePlacement(self)

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        try:
            bytes_of(fields)
        except (KeyError, TypeError, ValueError):
            return False
        return stays_inside(record_id)

    def is_valid_layout(self, layout: Layout) -> bool:
        folders = layout.get("folders", [])
        return isinstance(folders, list) and all(map(stays_inside, folders))

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": "file"}


def _content_hash(path: str, data: bytes) -> bytes:
    return digest(path.encode("utf-8", "surrogatepass") + b"\0" + data)
