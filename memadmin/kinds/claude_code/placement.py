"""Where sync puts memories in a Claude Code folder: each is a file, with a line in MEMORY.md."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.base import javascript
from memadmin.base.words import count
from memadmin.kinds.claude_code import index
from memadmin.kinds.claude_code.format import TYPES, ClaudeCodeFormat
from memadmin.kinds.claude_code.index import INDEX
from memadmin.kinds.shared.files.format import bytes_of, text_of
from memadmin.kinds.shared.files.placement import FilePlacement
from memadmin.model import front_matter, marks
from memadmin.model.format import Placed, Reader
from memadmin.model.memory import Earlier, LeftOut, Memory, Unfit, has_privacy_marker
from memadmin.model.record import Record

_SUMMARY_LENGTH = 60  # so that 200 lines stay within about 25,000 characters
_TYPE_FOR_KIND = {
    **{each: each for each in TYPES},
    **dict.fromkeys(("profile", "identity", "person"), "user"),
    **dict.fromkeys(("preference", "instruction", "learning"), "feedback"),
    "transcript": "reference",
}
_INDENT = "leadingSpace"  # the mark keeps the text's leading white space, which Claude Code trims

# Another folder's MEMORY.md gains this prefix. So does a name that already has it, which makes the
# renaming reversible. Letter case is ignored, as macOS and Windows ignore it.
_PREFIX = "imported-"
_NEEDS_PREFIX = re.compile(rf"({_PREFIX})*(?i:memory\.md)")


class ClaudeCodePlacement(FilePlacement):
    format: ClaudeCodeFormat
    index_ids = (INDEX,)
    index_lists_every_memory = True

    def __init__(self, format: ClaudeCodeFormat, read: Reader) -> None:
        super().__init__(format)
        self._read = read

    def id_of(self, path: str) -> str:
        return _PREFIX + path if _NEEDS_PREFIX.fullmatch(path) else path

    def path_of(self, record_id: str) -> str:
        if record_id == _PREFIX + INDEX and (own := self._read(INDEX)):
            # Two files cannot share a path, so the folder's own index keeps it, if it has one.
            return record_id if self.format.without_our_lines(own) else INDEX
        return record_id.removeprefix(_PREFIX) if _NEEDS_PREFIX.fullmatch(record_id) else record_id

    def note_fields(self, memory: Memory) -> Mapping[str, object]:
        fields: dict[str, object] = {
            "name": "",  # the mark gives it, but Claude Code's own files have it first
            "description": self.summary(memory),
            "metadata": {"type": _TYPE_FOR_KIND.get(memory.kind or "", "project")},
            **marks.mark_of(memory),
        }
        if indent := memory.text.removesuffix(_trimmed(memory.text)):
            fields[_INDENT] = indent.encode().hex()
        return fields

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        if not (owners := self.format.without_our_lines(record)):
            yield LeftOut(record.id, "an index")
            return
        for part in super().read(owners):
            yield _as_before_saving(part) if isinstance(part, Memory) else part

    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        # Only a plain index may become the folder's own. Prose would use up the lines that load.
        text = memory.text
        if (
            memory.path == INDEX
            and not memory.raw
            and index.is_only_links(text)
            and index.without_our_lines(text) == text
        ):
            yield [self.file(INDEX, javascript.well_formed(text).encode(), memory)]
        yield from super().places(memory)

    def summary(self, memory: Memory) -> str:
        if has_privacy_marker(memory.text):  # the index would repeat it without its marker
            return ""
        fields, body = front_matter.split(memory.text) if memory.path else ({}, memory.text)
        description = fields.get("description")
        words = description if isinstance(description, str) and description else body
        return index.few_words(words.lstrip("\ufeff#-*> \t\r\n"), _SUMMARY_LENGTH)

    def update_index(
        self, index_id: str, current: Record | None, added: Sequence[Placed], removed: Sequence[str]
    ) -> Record | None:
        return self._changed_index(current, index.updated(_text_of_index(current), added, removed))

    def index_following(
        self, of_source: Record, current: Record, ids: Iterable[str]
    ) -> Record | None:
        text = index.following(_text_of_index(of_source), _text_of_index(current), ids)
        return self._changed_index(current, text)

    def _changed_index(self, current: Record | None, after: str) -> Record | None:
        if after == _text_of_index(current):
            return None
        record = self.format.file_record(
            INDEX, after.encode("utf-8", "surrogateescape"), marks.NO_TIME
        )
        record.fields["modified"] = None  # it gets the time of its writing
        return record

    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
        if not (files := {index.normalised(each) for each in copies if each != INDEX}):
            return
        text = _text_of_index(indexes[0] if indexes else None)
        yield (
            f"From its next session, Claude Code sees the lines of {INDEX}, and reads a copy when "
            "its line seems relevant."
        )
        if unlisted := files.difference(index.linked_files(text)):
            yield f"{INDEX} has no line for {len(unlisted):,} of the copies. Add any that you need."
        if past := index.lines_not_loaded(text):
            yield (
                f"{count(len(past), 'line')} of {INDEX} {'falls' if len(past) == 1 else 'fall'} "
                f"past the part that Claude Code loads ({index.LOADED_LINES} lines or "
                f"{index.LOADED_CHARACTERS:,} characters), as will any line that the agent adds at "
                "the end. Shorten the index, or sync fewer memories with --include."
            )


def _text_of_index(record: Record | None) -> str:
    """Return the index as text. Invalid bytes become escapes, so that they can be written back."""
    if record is None:
        return ""
    text = text_of(record.fields)
    return bytes_of(record.fields).decode("utf-8", "surrogateescape") if text is None else text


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
