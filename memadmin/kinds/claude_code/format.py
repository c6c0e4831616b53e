"""A Claude Code memory folder: a Markdown file for each memory, and the index MEMORY.md."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.base import javascript
from memadmin.kinds.claude_code import findings, index
from memadmin.kinds.claude_code.index import INDEX, MemoryIndex
from memadmin.kinds.shared.files.format import FolderFormat, old_texts_of_file, text_of
from memadmin.model import front_matter, marks
from memadmin.model.format import Site
from memadmin.model.lists import Lists
from memadmin.model.memory import Earlier, LeftOut, Memory, Unfit
from memadmin.model.old_copies import OldCopies, OldText
from memadmin.model.record import Record

TYPES = ("user", "feedback", "project", "reference")

_TYPE_FOR_KIND = {
    **{each: each for each in TYPES},
    **dict.fromkeys(("profile", "identity", "person"), "user"),
    **dict.fromkeys(("preference", "instruction", "learning"), "feedback"),
    "transcript": "reference",
}
_INDENT = "leadingSpace"  # the mark keeps the text's leading white space, which Claude Code trims

# Another folder's index gains this prefix. So does a name that already has it, which makes the
# renaming reversible. Letter case is ignored, as macOS and Windows ignore it.
_PREFIX = "imported-"
_NEEDS_PREFIX = re.compile(rf"({_PREFIX})*(?i:(memory|memadmin-index)\.md)")


class ClaudeCodeFormat(FolderFormat):
    name = "claude-code"
    keeps_other_versions = False
    index: MemoryIndex

    def __init__(self) -> None:
        super().__init__()
        self.index = MemoryIndex(self)
        self.lists = Lists(lambda memory: memory.path == INDEX, "\n", unites_strangers=True)
        self.problems_of_store = findings.problems
        self.advice = findings.advice
        self.old_copies = OldCopies(self._old_texts)

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        if not (owners := self._without_our_lines(record)):
            yield LeftOut(record.id, "an index")
            return
        for part in super().read(owners, at):
            if isinstance(part, Memory) and record.id == INDEX:
                part = replace(part, is_programs_own=True)
            yield _as_before_saving(part) if isinstance(part, Memory) else part

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        text = memory.text
        if (
            memory.path == INDEX
            and not memory.raw
            and index.may_be_an_index(text)
            and (index.is_only_links(text) or not memory.is_programs_own)
        ):
            yield [self.file(INDEX, javascript.well_formed(text).encode(), memory)]
        yield from super().places(memory, at)

    def groups(self, record: Record) -> Mapping[str, str]:
        if record.id in self.index.ids:
            return {"type": "index"}
        fields, _ = front_matter.split(text_of(record.fields) or "")
        metadata = fields.get("metadata")
        typed = (fields | metadata if isinstance(metadata, dict) else fields).get("type")
        found = front_matter.keyword(typed)
        return {"type": str(found) if found in TYPES else "file"}

    def id_of(self, path: str) -> str:
        return _PREFIX + path if _NEEDS_PREFIX.fullmatch(path) else path

    def path_of(self, record_id: str, at: Site) -> str:
        if record_id == _PREFIX + INDEX and (own := at.find(INDEX)):
            # Two files cannot share a path, so the folder's own index keeps it, if it has one.
            return record_id if self._without_our_lines(own) else INDEX
        return record_id.removeprefix(_PREFIX) if _NEEDS_PREFIX.fullmatch(record_id) else record_id

    def note_fields(self, memory: Memory) -> Mapping[str, object]:
        fields: dict[str, object] = {
            "name": "",  # the mark gives it, but Claude Code's own files have it first
            "description": self.index.summary(memory),
            "metadata": {"type": _TYPE_FOR_KIND.get(memory.kind or "", "project")},
            **marks.mark_of(memory),
        }
        if indent := memory.text.removesuffix(_trimmed(memory.text)):
            fields[_INDENT] = indent.encode().hex()
        return fields

    def _without_our_lines(self, record: Record) -> Record | None:
        """Return a file without memadmin's index lines, or None if it has nothing else."""
        if record.id not in self.index.ids or "text" not in record.fields:
            return record
        text = index.without_our_lines(record.fields["text"])
        return self.record(record.id, record.fields | {"text": text}) if text.strip() else None

    def _old_texts(self, record: Record) -> list[OldText]:
        owners = self._without_our_lines(record)
        return old_texts_of_file(owners) if owners else []


def _as_before_saving(memory: Memory) -> Memory:
    """Undo what Claude Code does to a copy's text whenever it saves the file.

    It replaces the white space at the start with one empty line, and notes `node_type`.
    """
    if not memory.earlier:
        return memory
    fields, body = front_matter.split(memory.text)
    metadata = fields.get("metadata")
    if not isinstance(metadata, dict) or "node_type" not in metadata:
        return memory
    try:
        indent = bytes.fromhex(str((metadata | fields).get(_INDENT, ""))).decode()
    except ValueError:
        indent = ""
    return replace(memory, earlier=Earlier(memory.earlier.origin, indent + _trimmed(body)))


def _trimmed(text: str) -> str:
    return text.lstrip(javascript.WHITESPACE)


CLAUDE_CODE = ClaudeCodeFormat()
