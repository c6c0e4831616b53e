"""Mem0's memories. A record is one point or row: a UUID, a JSON `payload` and its `vectors`.

Its own vector's name is the empty string, as in Qdrant. A point may also have a `bm25` field, which
is Qdrant's sparse vector for keyword scoring, and `entities`, whose vectors are named by their ids.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

from memadmin.base.javascript import well_formed
from memadmin.base.times import parse_time
from memadmin.kinds.mem0 import entities
from memadmin.kinds.mem0.payloads import (
    in_python,
    is_payload,
    key_in,
    spelling_of,
    user_of,
    value_of,
)
from memadmin.kinds.shared.vectors.format import (
    UUID,
    VectorFormat,
    are_sound_dimensions,
    are_sound_vectors,
    json_hash,
    original_of,
    take_tags,
)
from memadmin.model import marks, names, originals, vectors
from memadmin.model.format import Problem, Site
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.owner import Owner
from memadmin.model.record import Fields, Label, Layout, Record

DISTANCES = ("Cosine", "Euclid", "Dot", "Manhattan")

_LONGEST_INDEXED_TEXT = 50_000  # characters. More could overflow PostgreSQL's full-text index
# In a layout: whether PostgreSQL has an approximate index, whether Qdrant has room for keyword
# vectors, and whether there are any entities.
_YES_OR_NO = ("hnsw", "bm25", "entities")
_TIMES = ("created_at", "updated_at")
_NOT_DETAILS = (*_TIMES, "data", "hash", "text_lemmatized", "role", "run_id", "expiration_date")


class Mem0Format(VectorFormat):
    name = "mem0"
    program = "Mem0"
    partition_word = "user"
    partition_example = "#COLLECTION/USER"
    time_fields = ("created_at",)

    def __init__(self) -> None:
        super().__init__()
        self.owner = _owner
        self.store_owner = self._store_owner
        self.problems = _problems
        self.advice = _advice
        self.with_text = self._with_text
        self.without_extracts = entities.without
        self.with_extracts_of = entities.with_those_of

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        payload = in_python(record.fields["payload"])
        text, created = well_formed(payload["data"]), parse_time(payload.get("created_at"))
        expires = _expiry(payload.get("expiration_date"))
        if copy := original_of(payload, text):
            # The row has only the day of expiry. Use the mark's exact time if that day is the same.
            is_same_day = copy.expires and _last_day(copy.expires) == payload.get("expiration_date")
            yield replace(copy, time=created, expires=copy.expires if is_same_day else expires)
        elif text:
            others = {name: payload[name] for name in sorted(payload) if name not in _NOT_DETAILS}
            tags = take_tags(others)
            memory = Memory(
                f"mem0:{record.id}",
                names.for_nameless(f"mem0:{record.id}"),
                text,
                tags=tags,
                session=_session(payload),
                time=created,
                expires=expires,
                details=marks.details_of(others),
            )
            own = record.fields["payload"]
            from_text = {key_in(own, name) for name in ("data", *_derived_from(""))}
            others = {name: value for name, value in own.items() if name not in from_text}
            yield originals.with_rest(memory, others, originals.metadata_of)
        else:
            yield LeftOut(record.id, "empty")

    def _row(self, row_id: str, memory: Memory, text: str, mark: marks.Mark, at: Site) -> Record:
        payload: Fields = {
            "data": text,
            **_derived_from(text),
            "user_id": at.partition,
            marks.KEY: mark,
        }
        if re.fullmatch(r"\S+", str(mark.get("session", ""))):  # Mem0 refuses an id with a space
            payload["run_id"] = mark["session"]
        if memory.time:
            payload |= dict.fromkeys(_TIMES, memory.time.astimezone(UTC).isoformat())
        if memory.expires:
            payload["expiration_date"] = _last_day(memory.expires)
        return self.record(row_id, {"payload": payload})

    def _row_of(self, original: originals.Original) -> Record:
        payload, text = original.fields(originals.metadata_of), original.memory.text
        spelling = spelling_of([payload])
        derived = {spelling.get(name, name): each for name, each in _derived_from(text).items()}
        return self.record(original.key, {"payload": payload | {"data": text, **derived}})

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        payload = fields["payload"]
        if marks.KEY in payload:  # a copy gets its times and its spelling as it is written
            payload = {key: value for key, value in in_python(payload).items() if key not in _TIMES}
        return json_hash([record_id, payload])

    def is_in(self, record: Record, partition: str) -> bool:
        return user_of(record.fields["payload"]) == partition

    def partitions_overlap(self, one: str, other: str) -> bool:
        return one == other

    def embedded_text(self, record: Record, vector_name: str) -> str:
        payload = (
            record.fields["entities"][vector_name] if vector_name else record.fields["payload"]
        )
        return str(payload["data"]).replace("\n", " ")

    def texts_to_embed(self, record: Record, usual_names: Sequence[str]) -> dict[str, str]:
        return {n: self.embedded_text(record, n) for n in ("", *record.fields.get("entities", ()))}

    def as_written(
        self, copies: Sequence[Record], examples: Sequence[Record], now: datetime
    ) -> Iterator[Record]:
        spelling = spelling_of([each.fields["payload"] for each in examples])
        for copy in copies:
            payload = dict.fromkeys(_TIMES, now.isoformat()) | copy.fields["payload"]
            payload = {spelling.get(key, key): value for key, value in payload.items()}
            yield replace(copy, fields=copy.fields | {"payload": payload})

    def is_copy(self, record: Record) -> bool:
        return marks.KEY in record.fields["payload"]

    def wider_than(self, partition: str) -> None:
        return None

    def edited(self, record: Record, fields: Fields) -> Record:
        """Also replace what came from the old text: its hash, lemmas, keywords and entities."""
        payload, text = fields["payload"], fields["payload"]["data"]
        derived = {key_in(payload, name): value for name, value in _derived_from(text).items()}
        payload = payload | {key: derived[key] for key in derived if key in payload}
        others = {name: value for name, value in fields.items() if name != "bm25"}
        still_named = [
            each
            for each in entities.carried_by(record)
            if each.fields["payload"] == fields["entities"][each.id]
            and each.fields["payload"]["data"].lower() in text.lower()
        ]
        return entities.carrying(self.record(record.id, others | {"payload": payload}), still_named)

    def has_index(self, layout: Layout) -> bool:
        return True

    def label(self, record: Record) -> Label:
        payload = record.fields["payload"]
        copy = original_of(payload, payload["data"])
        name = copy.path if copy and copy.path else record.id
        created = parse_time(value_of(payload, "created_at"))
        return Label(name, _session(payload), created, _owner(record))

    def last_touched(self, record: Record) -> datetime | None:
        found = (parse_time(value_of(record.fields["payload"], name)) for name in _TIMES)
        return max(filter(None, found), default=None)

    def context_of(self, record: Record) -> str | None:
        """Mem0 filters its searches by these ids."""
        payload = record.fields["payload"]
        return str([value_of(payload, name) for name in ("agent_id", "actor_id")])

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return (
            bool(UUID.fullmatch(record_id))
            and is_payload(fields.get("payload"))
            and are_sound_vectors(fields.get("vectors"))
            and entities.are_sound(fields.get("entities", {}))
            and fields["vectors"].keys() <= {"", *fields.get("entities", ())}
            and ("bm25" not in fields or is_sparse_vector(fields["bm25"]))
        )

    def is_valid_layout(self, layout: Layout) -> bool:
        return (
            are_sound_dimensions(layout.get("dimensions"))
            and layout.get("distance", "Cosine") in DISTANCES
            and all(isinstance(layout.get(name, True), bool) for name in _YES_OR_NO)
        )

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"user": user_of(record.fields["payload"]) or "(none)"}

    def _store_owner(self, identity: str) -> Owner | None:
        user = self.partition_in(identity)
        return Owner(user) if user else None

    def _with_text(self, original: Record, text: str) -> Record | None:
        if not text or "\0" in text:
            return None
        payload = original.fields["payload"] | {"data": text}
        return self.edited(original, original.fields | {"payload": payload})


def _derived_from(text: str) -> Fields:
    return {
        "hash": hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest(),
        "text_lemmatized": text[:_LONGEST_INDEXED_TEXT],  # as Mem0 does without spaCy
    }


def is_sparse_vector(value: object) -> bool:
    match value:
        case {"indices": list(indices), "values": list(values)}:
            return (
                len(indices) == len(values)
                and all(isinstance(each, int) for each in indices)
                and all(isinstance(each, int | float) for each in values)
            )
    return False


def _owner(record: Record) -> Owner | None:
    """A row may have only an `agent_id` or a `run_id`, and then it is no one person's."""
    user = user_of(record.fields["payload"])
    return Owner(user) if user else None


def _session(payload: Fields) -> str | None:
    run = value_of(payload, "run_id")
    return str(run) if run else None


def _expiry(last_day: object) -> datetime | None:
    """Mem0 shows a memory until the end of its `expiration_date` in UTC, and ignores a bad one."""
    try:
        return datetime.combine(date.fromisoformat(str(last_day)), time(), UTC) + timedelta(days=1)
    except (ValueError, OverflowError):
        return None


def _last_day(expires: datetime) -> str:
    moment = max(expires.astimezone(UTC), marks.NO_TIME)
    return (moment - timedelta(microseconds=1)).date().isoformat()


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    if not vectors.is_usable(record.fields["vectors"].get("", "")):
        remedy = (
            "These have no usable vector, so Mem0's search never finds them. Save each again "
            "with Mem0's update, or copy the store to a new one with --embed-url."
        )
        yield Problem("no-vector", remedy, record.id)


def _advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    if copies:
        whose = f'user_id "{at.partition}"' if at.partition else "their own users"
        yield f"Mem0 lists and finds the copies under {whose}."


MEM0 = Mem0Format()
