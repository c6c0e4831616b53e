"""MEMORY.md, the only file of its memory folder that Claude Code loads at the start of a session.

It has a line for each memory, which links to that memory's file. The lines that memadmin adds end
in a few fixed words, so that the index can be read again without them.
"""

import posixpath
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from memadmin.base import invisible, javascript
from memadmin.kinds.shared.files.format import FolderFormat, bytes_of, text_of
from memadmin.model import front_matter, marks
from memadmin.model.format_parts import IndexLine, TableOfContents
from memadmin.model.memory import Memory, has_privacy_marker
from memadmin.model.names import escape, unescape
from memadmin.model.record import Record

INDEX = "MEMORY.md"
LOADED_LINES = 200
LOADED_CHARACTERS = 25_000

_OUR_ENDING = " (via memadmin)"
_TITLE_LENGTH = 50
_SUMMARY_LENGTH = 60  # so that 200 lines stay within about 25,000 characters
_LINK = re.compile(r"\]\((?:<([^<>\n]+)>|((?:[^()\n]++|\([^()\n]*+\))++))\)")
_ENTRY = re.compile(r"\ufeff?\s*+(?:[-*+]|[0-9]+\.)?\s*+[*_]*\[")  # it begins with its link
_UNSAFE_IN_A_LINK = re.compile(r"[%<>#\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|mailto:", re.IGNORECASE)


class MemoryIndex(TableOfContents):
    ids = (INDEX,)

    def __init__(self, format: FolderFormat) -> None:
        self._format = format

    def summary(self, memory: Memory) -> str:
        if has_privacy_marker(memory.text):  # the index would repeat it without its marker
            return ""
        fields, body = front_matter.split(memory.text) if memory.path else ({}, memory.text)
        description = fields.get("description")
        words = description if isinstance(description, str) and description else body
        return few_words(words.lstrip("\ufeff#-*> \t\r\n"), _SUMMARY_LENGTH)

    def updated(
        self,
        index_id: str,
        current: Record | None,
        added: Sequence[IndexLine],
        removed: Sequence[str],
    ) -> Record | None:
        return self._changed_index(current, _updated(text_of_index(current), added, removed))

    def owners_lines(self, current: Record | None) -> str:
        return without_our_lines(text_of_index(current))

    def with_owners_lines(self, current: Record | None, text: str) -> Record | None:
        linked = set(linked_files(text))
        ours = (line for line in text_of_index(current).split("\n") if _is_ours(line))
        needed = [line.removesuffix("\r") for line in ours if _file_of_entry(line) not in linked]
        after = _appended(text.split("\n"), needed, has_crlf="\r\n" in text)
        return self._changed_index(current, after) or current

    def following(self, of_source: Record, current: Record, ids: Iterable[str]) -> Record | None:
        text = _following(text_of_index(of_source), text_of_index(current), ids)
        return self._changed_index(current, text)

    def _changed_index(self, current: Record | None, after: str) -> Record | None:
        if after == text_of_index(current):
            return None
        record = self._format.file_record(
            INDEX, after.encode("utf-8", "surrogateescape"), marks.NO_TIME
        )
        record.fields["modified"] = None  # it gets the time of its writing
        return record


def text_of_index(record: Record | None) -> str:
    """Return the index as text. Invalid bytes become escapes, so that they can be written back."""
    if record is None:
        return ""
    text = text_of(record.fields)
    return bytes_of(record.fields).decode("utf-8", "surrogateescape") if text is None else text


def normalised(path: str) -> str:
    """Return the form in which a file's path is compared with links."""
    return unicodedata.normalize("NFC", posixpath.normpath(path))


def linked_files(text: str) -> list[str]:
    """Return the normalised paths that the text links to."""
    targets = (in_brackets or plain.strip() for in_brackets, plain in _LINK.findall(text))
    paths = (target.partition("#")[0] for target in targets if not _URL.match(target))
    return [normalised(unescape(path)) for path in paths if path]


def is_only_links(text: str) -> bool:
    """Whether the text is an index and nothing more: entries, and perhaps headings."""
    lines = [line for line in text.lstrip("\ufeff").split("\n") if line.strip()]
    entries = [line for line in lines if not line.startswith("#")]
    return bool(entries) and all(_file_of_entry(line) for line in entries)


def without_our_lines(text: str) -> str:
    """Return the index exactly as it was before memadmin added lines to it."""
    return "\n".join(line for line in text.split("\n") if not _is_ours(line))


def lines_not_loaded(text: str) -> list[tuple[int, str]]:
    """Return the number and text of each line that lies past either limit, except blank ones."""
    lines = text.split("\n")
    first = next((at for at, line in enumerate(lines) if javascript.trim(line)), 0)
    characters = 0
    for at in range(first, len(lines)):
        characters += javascript.length(lines[at])
        if at - first >= LOADED_LINES or characters > LOADED_CHARACTERS:
            return [(n, line) for n, line in enumerate(lines[at:], start=at + 1) if line.strip()]
        characters += 1
    return []


def _updated(text: str, added: Sequence[IndexLine], removed: Iterable[str]) -> str:
    """Add or refresh a line for each added file, and drop the entries of the removed ones.

    A file that one of the owner's lines links to gets no second line. New lines go at the end, so
    that they never push the owner's out of the part that is loaded.
    """
    gone = set(map(normalised, removed))
    wanted = {normalised(each.target_id): each for each in added if each.target_id != INDEX}
    lines, linked = [], set()
    for line in text.split("\n"):
        file = _file_of_entry(line)
        if file in gone and file not in wanted:
            continue
        if file in wanted and _is_ours(line):
            line = _line(wanted[file]) + "\r" * line.endswith("\r")
        linked.update(linked_files(line))
        lines.append(line)
    new = [_line(each) for file, each in wanted.items() if file not in linked]
    return _appended(lines, new, has_crlf="\r\n" in text)


def _following(source_index: str, target_index: str, files: Iterable[str]) -> str:
    """Return the source's index, plus a line for each file that only the target's index lists.

    `files` are those that the target has. An entry for any other file is not added.
    """
    present = set(map(normalised, files))
    may_be_listed = {None, *present, *linked_files(target_index)}
    lines = [line for line in source_index.split("\n") if _file_of_entry(line) in may_be_listed]
    linked, new = set(linked_files(source_index)), []
    for line in target_index.split("\n"):
        if (file := _file_of_entry(line)) and file not in linked:
            if _is_ours(line):
                new.append(line.removesuffix("\r"))
            elif file in present:
                new.append(_line(IndexLine(file, file, summary="")))
    return _appended(lines, new, has_crlf="\r\n" in source_index)


def _appended(lines: Sequence[str], new: Sequence[str], *, has_crlf: bool) -> str:
    if lines and lines[-1]:  # the text does not end with a line feed
        return "\n".join([*lines, *new])
    return "\n".join([*lines[:-1], *(line + "\r" * has_crlf for line in new), ""])


def few_words(text: str, length: int) -> str:
    """Return the start of a text as plain words on one line, which cannot form a link."""
    plain = " ".join(re.sub(r"[\[\]<>]", " ", text[: length * 4]).split())
    plain = invisible.escape(javascript.well_formed(plain))
    return plain if len(plain) <= length else textwrap.wrap(plain, length - 1)[0] + "…"


def _line(copy: IndexLine) -> str:
    link = escape(copy.target_id, _UNSAFE_IN_A_LINK)
    link = f"<{link}>" if re.search(r"[\s()]", link) else link
    name = posixpath.basename(copy.name) if copy.name == copy.target_id else copy.name
    title = few_words(name.removesuffix(".md"), _TITLE_LENGTH)
    return f"- [{title}]({link}){f' — {copy.summary}' if copy.summary else ''}{_OUR_ENDING}"


def _is_ours(line: str) -> bool:
    return line.removesuffix("\r").endswith(_OUR_ENDING) and bool(_file_of_entry(line))


def _file_of_entry(line: str) -> str | None:
    """Return the file that a line is about, if it begins with a link and has no other."""
    files = linked_files(line) if _ENTRY.match(line) else ()
    return files[0] if len(files) == 1 else None
