"""A monok-memory user folder: free files, transcripts, and JSON files that the program manages.

A copy goes under `files/`, unless it is a transcript or an identity that comes back.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime

from memadmin.base.javascript import well_formed
from memadmin.kinds.monok.entries import MonokEntries
from memadmin.kinds.monok.index import PROFILE, Notice, advice
from memadmin.kinds.monok.managed import (
    DERIVED,
    FILES,
    IDENTITY,
    MANAGED,
    entries_of,
    entry_memories,
    identity_memory,
    identity_of,
    old_texts,
    parse,
    text_of_document,
)
from memadmin.kinds.shared.files.format import FolderFormat
from memadmin.model import marks, originals
from memadmin.model.format import Problem, Site
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.old_copies import OldCopies
from memadmin.model.owner import Owner
from memadmin.model.record import Record

# A file with a managed file's name gains `.imported`, and loses it again when it is read.
_RESERVED = r"\A(memory_tags|user_insights|pending_items|self_improvement/learnings)"
_TO_RENAME = re.compile(rf"{_RESERVED}(?=(\.imported)*\.json(/|\Z))", re.IGNORECASE)
_RENAMED = re.compile(rf"{_RESERVED}\.imported(?=(\.imported)*\.json(/|\Z))", re.IGNORECASE)


class MonokFormat(FolderFormat):
    name = "monok"

    def __init__(self) -> None:
        super().__init__()
        self.index = Notice(self)
        self.store_owner = _store_owner
        self.entries = MonokEntries(self)
        self.problems = _problems
        self.advice = advice
        self.as_original = self._as_it_was
        self.old_copies = OldCopies(old_texts)

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        if record.id == DERIVED:
            yield LeftOut(record.id, "derived from the transcripts")
        elif record.id == IDENTITY and (identity := parse(record)) is not None:
            yield identity_memory(record, identity)
        elif (entries := entries_of(record)) is not None:
            yield from entry_memories(record.id, entries)
        elif record.id in MANAGED or record.id == IDENTITY:
            yield Unfit(record.id, "it is damaged, so monok cannot read it either")
        else:
            yield from super().read(record, at)

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if memory.path and marks.is_transcript(memory.path):
            yield [self.file(memory.path, memory.raw or well_formed(memory.text).encode(), memory)]
        yield from super().places(memory, at)

    def _as_it_was(self, original: originals.Original, at: Site) -> Record | None:
        """The entries of the lists share their files, so the index puts those back."""
        identity = identity_of(original.memory.text) if original.key == "identity" else None
        if not identity:
            return None
        return self.file(IDENTITY, text_of_document(identity).encode(), original.memory)

    def groups(self, record: Record) -> Mapping[str, str]:
        if record.id in MANAGED or record.id == IDENTITY:
            return {"type": "managed file"}
        return {"type": "history" if record.id.startswith("history/") else "file"}

    def context_of(self, record: Record) -> str | None:
        """monok looks for its profile, its identity and each transcript by name."""
        return None if record.id.startswith(FILES) and record.id != PROFILE else record.id

    def id_of(self, path: str) -> str:
        return FILES + _TO_RENAME.sub(r"\1.imported", path)

    def path_of(self, record_id: str, at: Site) -> str:
        if record_id.startswith(FILES):
            return _RENAMED.sub(r"\1", record_id.removeprefix(FILES))
        return record_id

    def note_ids(self, memory: Memory) -> Iterator[str]:
        if memory.kind in ("profile", "user") and not memory.scope and not memory.expires:
            yield PROFILE
        yield from super().note_ids(memory)


def _store_owner(identity: str) -> Owner | None:
    return Owner(identity.rpartition("/")[2]) if identity.startswith("monok:") else None


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    if record.id in MANAGED and entries_of(record) is None:
        yield Problem(
            "unparsable-managed-file",
            "monok cannot read these files. It treats invalid JSON as empty, and overwrites it "
            "at its next update. Valid JSON of the wrong shape makes its calls fail. Back up "
            "the store now, then repair the files. Even a byte-order mark breaks one.",
            record.id,
        )


MONOK = MonokFormat()
