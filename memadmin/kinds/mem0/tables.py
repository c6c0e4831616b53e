"""A Mem0 store on any back end: a collection of memories, their entities, and their history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from memadmin.base.errors import Refused
from memadmin.base.words import count
from memadmin.kinds.mem0 import entities, history, keywords
from memadmin.kinds.mem0.collections import Collection
from memadmin.kinds.mem0.erasing import Reach
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.mem0.payloads import user_of
from memadmin.kinds.shared.vectors.tables import Commit, Outcome, VectorTables
from memadmin.kinds.store import Erasure, Trace, WriteCheck, Writes
from memadmin.model.format import Problem
from memadmin.model.record import Layout, Record

_NO_HISTORY = (
    "Mem0 keeps deleted text, earlier versions and recent messages in a history file, which "
    f"memadmin did not find. Put its path in {history.VARIABLE}, and run this again."
)


class Mem0Tables(VectorTables):
    format = MEM0

    def __init__(self, memories: Collection) -> None:
        self._memories = memories
        try:
            self._entities = memories.open_entities()
        except BaseException:
            memories.close()
            raise
        self.identity, self.path, self.left_out = (
            memories.identity,
            memories.path,
            memories.left_out,
        )
        self.usual_rows = memories.usual_rows
        self._links: defaultdict[str, set[str]] | None = None  # the entities of each memory, by id
        # What the open transaction has done to the memories, and has yet to do to their entities.
        self._removed: set[str] = set()
        self._inserted: list[Record] = []
        self._needs_keywords = False
        self._keywords: keywords.Keywords | None = None
        self._histories: list[history.History] | None = None
        self._of_unknown_users: dict[Path, int] = {}  # how many deleted memories each history has
        self._read_layout()

    @property
    def partition_example(self) -> str:
        return self._memories.partition_example

    # Reading

    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        self._links = None
        return self._memories.scan(partition, holds_snapshot=holds_snapshot)

    def fetch(self, ids: Sequence[str]) -> list[Record]:
        memories = self._memories.fetch(ids)
        if not self._entities.layout:
            return memories
        links = self._entities_by_memory()
        wanted = {each for memory in memories for each in links.get(memory.id, ())}
        found = {entity.id: entity for entity in self._entities.fetch(list(wanted))}
        return [
            entities.carrying(memory, [found[e] for e in sorted(links[memory.id]) if e in found])
            for memory in memories
        ]

    def sample(self, most: int) -> list[Record]:
        return self._memories.sample(most)

    def ids_without_a_vector(self) -> list[str]:
        return self._memories.ids_without_a_vector()

    def _entities_by_memory(self) -> defaultdict[str, set[str]]:
        if self._links is None:
            self._links = defaultdict(set)
            for entity in self._entities.scan(None):
                for memory_id in entities.links_of(entity):
                    self._links[memory_id].add(entity.id)
        return self._links

    def _read_layout(self) -> None:
        has_entities = self._memories.layout and self._entities.sample(1)
        self.layout = self._memories.layout | ({"entities": True} if has_entities else {})

    # Writing

    def obstacle(self, record: Record) -> str | None:
        return self._memories.obstacle(record)

    def objections_to_vectors(self) -> Iterable[Refused]:
        return self._memories.objections_to_vectors()

    def check_writes(self, writes: Writes) -> WriteCheck:
        self._needs_keywords = self._would_lack_keywords(writes)
        if self._needs_keywords and (objection := keywords.objection()):
            return WriteCheck([objection])
        return self._memories.check_writes(writes)

    def _would_lack_keywords(self, writes: Writes) -> bool:
        """Whether rows with no keyword vector would join rows that have one.

        Rows from a store that has such vectors go as they are, unless they are redacted.
        """
        if not self._memories.takes_keyword_vectors(writes.layout):
            return False

        def source_has_them() -> bool:
            rows = writes.source.read(writes.source_ids)
            return writes.same_kind and any("bm25" in row.fields for row in rows)

        if writes.any_redacted:
            return self._memories.has_keyword_vectors() or source_has_them()
        return self._memories.has_keyword_vectors() and not source_has_them()

    def before_writing(self) -> None:
        self._keywords = keywords.Keywords() if self._needs_keywords else None

    def create(self, layout: Layout) -> None:
        if not self.layout.get("dimensions"):
            self._memories.create(layout)
            self._read_layout()

    def outcomes(self, records: Sequence[Record], commit: Commit) -> Iterator[Outcome]:
        if any("entities" in record.fields for record in records):
            self._entities.create(self._memories.layout)
        rows = self._keywords.added_to(records) if self._keywords else records
        return self._memories.outcomes(rows, commit)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Entities are committed first. A rerun sees only which memories are left to change."""
        self._removed, self._inserted = set(), []
        with self._memories.transaction():
            yield
            if self._entities.layout:
                self._relink()

    def insert(self, records: Sequence[Record]) -> set[str]:
        alone = [entities.carrying(r, ()) if "entities" in r.fields else r for r in records]
        inserted = self._memories.insert(alone)
        self._inserted += (record for record in records if record.id in inserted)
        return inserted

    def remove(self, ids: Sequence[str]) -> None:
        self._memories.remove(ids)
        self._removed.update(ids)

    def _relink(self) -> None:
        """Bring the links up to date. An entity goes with its last link, as it does in Mem0."""
        links = self._entities_by_memory()
        arriving: dict[str, Record] = {}
        gained: defaultdict[str, list[str]] = defaultdict(list)
        for memory in self._inserted:
            for entity in entities.carried_by(memory):
                arriving[entity.id] = entity
                gained[entity.id].append(memory.id)
        ids = list({*arriving, *(each for memory in self._removed for each in links[memory])})
        if not ids:
            return
        with self._entities.transaction():
            stored = {entity.id: entity for entity in self._entities.fetch(ids)}
            rows = []
            for entity_id, entity in (stored | arriving).items():
                old = entities.links_of(stored[entity_id]) if entity_id in stored else []
                new = [*(each for each in old if each not in self._removed), *gained[entity_id]]
                rows += [entities.with_links(entity, new)] if new else []
            self._entities.remove(list(stored))
            self._entities.insert(rows)
        for memory_id in self._removed:
            del links[memory_id]
        for memory in self._inserted:
            links[memory.id].update(memory.fields.get("entities", ()))

    def close(self) -> None:
        self._entities.close()
        self._memories.close()

    # Inspecting and erasing

    def problems(self) -> Iterator[Problem]:
        yield from self._memories.problems()
        remedy = (
            "Mem0 keeps deleted text, earlier versions and recent messages in its history file. "
            f"A backup leaves that out. `store erase` looks for it, or takes {history.VARIABLE}."
        )
        for name in [str(each.path) for each in self._locate_histories()] or ["history.db"]:
            yield Problem("history", remedy, name)

    def traces(self, erasure: Erasure) -> Iterator[Trace]:
        users = self._users_by_memory()
        reach = Reach(erasure, users, self._memories.fetch(list(erasure.ids)))
        for file in self._locate_histories():
            yield from file.traces(reach.takes_version, reach.takes_message)
            if not erasure.matches and (
                deleted := file.memory_ids() - users.keys() - erasure.archived_ids
            ):
                self._of_unknown_users[file.path] = len(deleted)
        if strays := [each.id for each in self._entities.scan(None) if reach.takes_entity(each)]:
            remove = partial(self._remove_entities, strays)
            yield Trace(self._entities.identity, "entity", len(strays), remove)

    def wipe_deleted(self) -> None:
        self._memories.wipe_deleted()
        if self._entities.layout:
            self._entities.wipe_deleted()
        for file in self._locate_histories():
            file.wipe_deleted()

    def out_of_reach(self) -> Iterator[str]:
        if not self._locate_histories():
            yield _NO_HISTORY
        for file, number in self._of_unknown_users.items():
            yield (
                f"{file} has the text of {count(number, 'memory')} that Mem0 deleted, and does "
                "not say whose they were. Only --match can choose those."
            )
        yield from self._memories.out_of_reach()

    def _locate_histories(self) -> list[history.History]:
        """Look once, since an erasure may remove the memories by which a file is recognised."""
        if self._histories is None:
            self._histories = history.locate(self.path, lambda: self._users_by_memory().keys())
        return self._histories

    def _users_by_memory(self) -> dict[str, str | None]:
        return {row.id: user_of(row.fields["payload"]) for row in self._memories.scan(None)}

    def _remove_entities(self, ids: Sequence[str]) -> None:
        with self._entities.transaction():
            self._entities.remove(ids)
