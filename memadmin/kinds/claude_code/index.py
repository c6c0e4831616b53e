"""MEMORY.md, the only file of its memory folder that Claude Code loads at the start of a session.

It has a line for each memory, which links to that memory's file. The lines that memadmin adds end
in a few fixed words, so that the index can be read again without them. Those of them that do
not fit are in a second file, the *overflow*, to which one line links.
"""

import posixpath
import re
import textwrap
import unicodedata
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence

from memadmin.base import invisible, javascript
from memadmin.kinds.claude_code.loading import LOADED, WITH_ROOM_TO_SPARE, lines_past, room_left
from memadmin.kinds.shared.files.format import FolderFormat, bytes_of, text_of
from memadmin.model import front_matter, marks
from memadmin.model.format_parts import IndexLine, TableOfContents
from memadmin.model.memory import Memory, has_privacy_marker
from memadmin.model.names import escape, unescape
from memadmin.model.record import Fields, Record

INDEX = "MEMORY.md"
OVERFLOW = "memadmin-index.md"

_OUR_ENDING = " (via memadmin)"
_TITLE_LENGTH = 50
_SUMMARY_LENGTH = 60
_LINK_TO_OVERFLOW = IndexLine(
    OVERFLOW, "More memories", "this index goes on there. Read it if no line here fits"
)
_LINK = re.compile(r"\]\((?:<([^<>\n]+)>|((?:[^()\n]++|\([^()\n]*+\))++))\)")
_ENTRY = re.compile(r"\ufeff?\s*+(?:[-*+]|[0-9]+\.)?\s*+[*_]*\[")  # it begins with its link
_UNSAFE_IN_A_LINK = re.compile(r"[%<>#\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|mailto:", re.IGNORECASE)


class MemoryIndex(TableOfContents):
    main_id, overflow_id = ids = INDEX, OVERFLOW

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
        text = _updated(text_of_index(current), added, removed)
        return self._changed_index(current, text, index_id)

    def fitted(self, main: Record, overflow: Record | None) -> tuple[Record, Record | None]:
        texts = _fitted(text_of_index(main), text_of_index(overflow))
        return (
            self._changed_index(main, texts[0]) or main,
            self._changed_index(overflow, texts[1], OVERFLOW) or overflow,
        )

    def is_too_long(self, main: Record) -> bool:
        return bool(lines_past(LOADED, text_of_index(main)))

    def has_notes_beyond(self, of_source: Record, current: Record | None) -> bool:
        return not _notes(text_of_index(of_source)) <= _notes(text_of_index(current))

    def with_summaries(
        self, current: Record, summaries: Mapping[str, str], *, blank_others: bool
    ) -> Record:
        by_file = {normalised(each): summary for each, summary in summaries.items()}

        def changed(line: str) -> str:
            link, file = _LINK.search(line), file_of_entry(line)
            if not (link and file and _is_ours(line)) or file == OVERFLOW:
                return line
            if (summary := by_file.get(file, "" if blank_others else None)) is None:
                return line
            return line[: link.end()] + _ending(summary) + "\r" * line.endswith("\r")

        text = "\n".join(map(changed, text_of_index(current).split("\n")))
        return self._changed_index(current, text, current.id) or current

    def owners_lines(self, current: Record | None) -> str:
        return without_our_lines(text_of_index(current))

    def with_owners_lines(self, current: Record | None, text: str) -> Record | None:
        linked = set(linked_files(text))
        ours = (line for line in text_of_index(current).split("\n") if _is_ours(line))
        needed = [line.removesuffix("\r") for line in ours if file_of_entry(line) not in linked]
        after = _appended(text.split("\n"), needed, has_crlf="\r\n" in text)
        return self._changed_index(current, after) or current

    def linked_among(self, current: Record, ids: Collection[str]) -> list[str]:
        linked = set(linked_files(text_of_index(current)))
        return [each for each in ids if normalised(each) in linked]

    def without_lines_about(
        self,
        current: Record,
        ids: Collection[str],
        shared: Sequence[str],
        *,
        unless: Callable[[str], bool] | None = None,
    ) -> Fields | None:
        files, lines = set(map(normalised, ids)), text_of_index(current).split("\n")
        earlier = {_subject(line): line for line in shared if line not in lines}
        kept = []
        for line in lines:
            file = _subject(line)
            if file not in files or line in shared or (unless and unless(line)):
                kept.append(line)
            elif file in earlier:
                kept.append(earlier.pop(file))
        trimmed = self._changed_index(current, "\n".join(kept), current.id)
        return trimmed.fields | {"modified": current.fields.get("modified")} if trimmed else None

    def keeping_lines_about(self, ids: Collection[str], old: str, new: str) -> str:
        files = set(map(normalised, ids)).difference(linked_files(new))
        kept = [line.removesuffix("\r") for line in old.split("\n") if _subject(line) in files]
        return _appended(new.split("\n"), kept, has_crlf="\r\n" in new)

    def following(self, of_source: Record, current: Record, ids: Iterable[str]) -> Record | None:
        text = _following(text_of_index(of_source), text_of_index(current), ids)
        return self._changed_index(current, text)

    def _changed_index(
        self, current: Record | None, after: str, index_id: str = INDEX
    ) -> Record | None:
        if after == text_of_index(current):
            return None
        record = self._format.file_record(
            index_id, after.encode("utf-8", "surrogateescape"), marks.NO_TIME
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
    return not _notes(text) and any(map(file_of_entry, text.split("\n")))


def _notes(text: str) -> set[str]:
    """Return the lines that are neither entries nor headings."""
    lines = (line.strip() for line in text.lstrip("\ufeff").split("\n"))
    return {line for line in lines if line and not (line.startswith("#") or file_of_entry(line))}


def without_our_lines(text: str) -> str:
    """Return the index exactly as it was before memadmin added lines to it."""
    return "\n".join(line for line in text.split("\n") if not _is_ours(line))


def may_be_an_index(text: str) -> bool:
    """Long prose may not: it would use up the lines that are loaded."""
    has_entries = any(map(file_of_entry, text.split("\n")))
    return without_our_lines(text) == text and (
        has_entries or not lines_past(WITH_ROOM_TO_SPARE, text)
    )


def _fitted(main: str, overflow: str) -> tuple[str, str]:
    """Move the last of memadmin's lines to the overflow, until the main index has room to spare."""
    lines = main.split("\n")
    ours = {at: file_of_entry(line) for at, line in enumerate(lines) if _is_ours(line)}
    links = {at for at, file in ours.items() if file == OVERFLOW}
    listed = set(linked_files(overflow))
    leaving = {at for at, file in ours.items() if file in listed}
    staying = [at for at in ours if at not in leaving and at not in links]
    spare_lines, spare_characters = room_left(WITH_ROOM_TO_SPARE, _without(lines, leaving | links))
    while staying and (spare_lines < 0 or spare_characters < 0):
        leaving.add(at := staying.pop())
        spare_lines += 1
        spare_characters += javascript.length(lines[at]) + 1
    in_main = set(linked_files(_without(lines, leaving)))
    overflow = _with_lines(overflow, [lines[at] for at in sorted(leaving)], but_not=in_main)
    if not overflow.strip():
        return _without(lines, leaving | links), overflow
    if OVERFLOW in in_main:
        return _without(lines, leaving), overflow
    link, has_crlf = _line(_LINK_TO_OVERFLOW), "\r\n" in main
    if not leaving:
        return _appended(lines, [link], has_crlf=has_crlf), overflow
    first = min(leaving)
    lines[first] = link + "\r" * lines[first].endswith("\r")
    return _without(lines, leaving - {first}), overflow


def _with_lines(overflow: str, lines: Iterable[str], *, but_not: Container[str | None]) -> str:
    """Put each line in the place of memadmin's earlier one for that file, or else at the end."""
    new = {file_of_entry(line): line.removesuffix("\r") for line in lines}
    kept = []
    for line in overflow.split("\n"):
        newer = new.pop(file := file_of_entry(line), line)
        if not _is_ours(line):
            kept.append(line)
        elif file not in but_not:
            kept.append(newer)
    return _appended(kept, list(new.values()), has_crlf=False)


def _without(lines: Sequence[str], positions: Container[int]) -> str:
    return "\n".join(line for at, line in enumerate(lines) if at not in positions)


def _updated(text: str, added: Sequence[IndexLine], removed: Iterable[str]) -> str:
    """Add or refresh a line for each added file, and drop the entries of the removed ones.

    A file that one of the owner's lines links to gets no second line. New lines go at the end, so
    that they never push the owner's out of the part that is loaded.
    """
    gone = set(map(normalised, removed))
    wanted = {normalised(each.target_id): each for each in added if each.target_id != INDEX}
    lines, linked = [], set()
    for line in text.split("\n"):
        file = file_of_entry(line)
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
    lines = [line for line in source_index.split("\n") if file_of_entry(line) in may_be_listed]
    linked, new = set(linked_files(source_index)), []
    for line in target_index.split("\n"):
        if (file := file_of_entry(line)) and file not in linked:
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
    return f"- [{title}]({link}){_ending(copy.summary)}"


def _ending(summary: str) -> str:
    return f" — {summary}{_OUR_ENDING}" if summary else _OUR_ENDING


def _is_ours(line: str) -> bool:
    return line.removesuffix("\r").endswith(_OUR_ENDING) and bool(file_of_entry(line))


def _subject(line: str) -> str | None:
    """Return the first file that a line links to, whether or not the line is an entry."""
    return next(iter(linked_files(line)), None)


def file_of_entry(line: str) -> str | None:
    """Return the file that a line is about, if it begins with a link and has no other."""
    files = linked_files(line) if _ENTRY.match(line) else ()
    return files[0] if len(files) == 1 else None
