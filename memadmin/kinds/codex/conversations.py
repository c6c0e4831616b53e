"""What Codex has noted of each conversation.

The rows of `stage1_outputs` are the originals. At each consolidation, Codex makes the files in
rollout_summaries/ and the sections of raw_memories.md from them.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memadmin.base import files, textinput, times
from memadmin.base.javascript import well_formed
from memadmin.base.sqlite_wipe import wipe_sqlite
from memadmin.kinds.codex.format import CONVERSATIONS, RAW_MEMORIES, SUMMARY_FILES
from memadmin.kinds.codex.home import Places
from memadmin.kinds.shared.files.reader import MAX_FILE_BYTES
from memadmin.kinds.shared.sqlite_file import SqliteFile, columns_of
from memadmin.model import front_matter
from memadmin.model.names import slug

_HEADER_LINE = re.compile(r"^(thread_id|updated_at|cwd): (.*?)\r?$", re.MULTILINE)
_SECTION_START = re.compile(r"^(?=## Thread `)", re.MULTILINE)


class Conversation(NamedTuple):
    thread: str
    text: str
    time: datetime

    @property
    def id(self) -> str:
        return f"{CONVERSATIONS}{slug(self.thread)}.md"


class _SummaryFile(NamedTuple):
    path: Path
    conversation: Conversation
    project: str | None  # which no row has


def conversations_in(places: Places) -> dict[str, Conversation]:
    """Return them by their records' ids. A file with no row counts until Codex deletes it."""
    summaries = {each.conversation.thread: each for each in _summary_files(places)}
    by_thread = {thread: each.conversation for thread, each in summaries.items()}
    for thread, updated, summary, raw in _rows(places):
        project = summaries[thread].project if thread in summaries else None
        parts = dict.fromkeys(each.strip() for each in (summary, raw) if each.strip())
        text = well_formed("\n\n".join(parts)) + "\n"
        text = front_matter.join({"scope": project}, text) if project else text
        time = datetime.fromtimestamp(updated, UTC)
        by_thread[thread] = Conversation(thread, text, time)
    return {each.id: each for each in by_thread.values()}


def delete(places: Places, threads: Collection[str]) -> None:
    """Delete their rows, last, and what was made from those."""
    for each in _summary_files(places):
        if each.conversation.thread in threads:
            each.path.unlink()
    if (raw := places.folder / RAW_MEMORIES).is_file():
        headings = tuple(f"## Thread `{thread}`" for thread in threads)
        sections = _SECTION_START.split(_text_of(raw))
        text = "".join(each for each in sections if not each.startswith(headings))
        files.replace(raw, text.encode(), keep_mode=True)
    if places.database.exists():
        database = _database(places)
        with database.explained(), closing(database.open_writer()) as db, db:
            if columns_of(db, "stage1_outputs"):
                rows = [(thread,) for thread in threads]
                db.executemany("DELETE FROM stage1_outputs WHERE thread_id = ?", rows)


def wipe_deleted(places: Places) -> None:
    if places.database.exists():
        database = _database(places)
        with database.explained(), closing(database.open_writer()) as db:
            wipe_sqlite(db, database.path)


def _database(places: Places) -> SqliteFile:
    return SqliteFile(places.database, program="Codex", is_target=False)


def _rows(places: Places) -> list[tuple[str, int, str, str]]:
    if not places.database.exists():
        return []
    database = _database(places)
    with database.explained(), closing(database.open_snapshot()) as db:
        if not columns_of(db, "stage1_outputs"):
            return []
        return db.execute(
            "SELECT thread_id, source_updated_at, rollout_summary, raw_memory FROM stage1_outputs"
            " ORDER BY thread_id"
        ).fetchall()


def _summary_files(places: Places) -> Iterator[_SummaryFile]:
    for path in sorted((places.folder / SUMMARY_FILES).glob("*.md")):
        if path.is_file() and not path.is_symlink():
            text = _text_of(path)
            header = dict(_HEADER_LINE.findall(text.partition("\n\n")[0]))
            modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            time = times.parse_time(header.get("updated_at")) or modified
            conversation = Conversation(header.get("thread_id", path.stem), text, time)
            yield _SummaryFile(path, conversation, header.get("cwd"))


def _text_of(path: Path) -> str:
    data = textinput.read_bytes(path, what="Codex's memory file", limit=MAX_FILE_BYTES)
    return textinput.decode(data, what=str(path))
