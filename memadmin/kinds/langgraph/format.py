"""The items of a LangGraph store. A record is one row of `store`, with its `store_vectors`.

Its fields are the row's columns, with times in ISO 8601. `vectors` gives each vector by the path
of the field that was embedded, and `vector_times` the times at which each was made and updated.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from memadmin.base.javascript import well_formed
from memadmin.base.times import parse_time
from memadmin.kinds.shared.vectors.format import (
    UUID,
    VectorFormat,
    are_sound_dimensions,
    are_sound_vectors,
    json_hash,
    original_of,
    take_tags,
)
from memadmin.model import marks, names, originals
from memadmin.model.format import Site
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.owner import Owner
from memadmin.model.record import Fields, Label, Layout, Record

COLUMNS = ("prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes")
VECTOR_COLUMNS = ("prefix", "key", "field_name", "embedding", "created_at", "updated_at")
TIMES = ("created_at", "updated_at", "expires_at")
VECTOR_TYPES = ("vector", "halfvec")

_LONGEST_PATH = 1000  # characters. The patterns that read one are slow on far longer text
_WHOLE_VALUE = "$"
_MANAGERS_KIND = "Memory"  # of the plain memories that LangMem's background manager writes
_TEXT = "TEXT"  # stands for the text, in the value that a mark keeps
_TEXT_KEYS = ("content", "text", "memory", "data")


def id_of(prefix: str, key: str) -> str:
    """Return `PREFIX/KEY`. A slash in the prefix is escaped, so that the first one divides them."""
    return f"{prefix.replace('%', '%25').replace('/', '%2F')}/{key}"


def prefix_and_key(record_id: str) -> tuple[str, str]:
    prefix, _, key = record_id.partition("/")
    return prefix.replace("%2F", "/").replace("%25", "%"), key


def is_namespace(text: str) -> bool:
    labels = text.split(".")
    return all(labels) and labels[0] != "langgraph"


class LangGraphFormat(VectorFormat):
    name = "langgraph"
    program = "LangGraph"
    partition_word = "namespace"
    partition_example = "#memories.USER"
    vectors_are_optional = True
    time_fields = ("created_at",)
    touch_fields = ("updated_at",)

    def __init__(self) -> None:
        super().__init__()
        self.owner = _owner
        self.store_owner = self._store_owner
        self.advice = _advice
        self.with_text = self._with_text

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        row, value = record.fields, record.fields["value"]
        created, expires = parse_time(row["created_at"]), parse_time(row["expires_at"])
        if copy := original_of(value, _text_of_copy(value)):
            yield replace(copy, time=created, expires=expires)
            return
        text, others = _split_value(value)
        if not (value and text):
            yield LeftOut(record.id, "empty")
            return
        kind = others.pop("kind") if isinstance(others.get("kind"), str) else None
        name = row["key"]
        if not name or UUID.fullmatch(name):
            name = names.for_nameless(f"langgraph:{record.id}")
        tags = take_tags(others)
        memory = Memory(
            f"langgraph:{record.id}",
            name,
            well_formed(text),
            kind=kind,
            tags=tags,
            time=created,
            expires=expires,
            details=(("namespace", row["prefix"]), *marks.details_of(others)),
        )
        key = _text_key(value)
        without_text = _value_with_text(value, _TEXT) if key else None
        columns = {"value": without_text, "ttl_minutes": row.get("ttl_minutes")}
        yield originals.with_rest(memory, columns, _guess_row)

    def _row_of(self, original: originals.Original) -> Record | None:
        memory, columns = original.memory, original.fields(_guess_row)
        around = columns.get("value")
        if not (value := _value_with_text(around if isinstance(around, dict) else {}, memory.text)):
            return None
        prefix, key = prefix_and_key(original.key)
        row = {
            "prefix": prefix,
            "key": key,
            "value": value,
            **dict.fromkeys(TIMES[:2], _iso(memory.time or marks.NO_TIME)),
            "expires_at": _iso(memory.expires),
            "ttl_minutes": columns.get("ttl_minutes"),
        }
        return self.record(original.key, row)

    def _row(self, row_id: str, memory: Memory, text: str, mark: marks.Mark, at: Site) -> Record:
        """Make an item as LangMem's tools do. They can edit an item only if its key is a UUID."""
        prefix, created = at.partition or "", _iso(memory.time)
        row = {
            "prefix": prefix,
            "key": row_id,
            "value": {"content": text, marks.KEY: mark},
            "created_at": created,
            "updated_at": created,
            "expires_at": _iso(memory.expires),
            "ttl_minutes": None,  # otherwise each read would postpone the expiry
        }
        return self.record(id_of(prefix, row_id), row)

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        """Hash all but the times, since a read renews the expiry and a save resets the others."""
        return json_hash([record_id, _as_placed(fields["value"]), fields["expires_at"] is not None])

    def context_of(self, record: Record) -> str | None:
        """An application gets an item by its key, unless that is a UUID."""
        return record.fields["prefix"] if UUID.fullmatch(record.fields["key"]) else record.id

    def is_in(self, record: Record, partition: str) -> bool:
        return _is_within(record.fields["prefix"], partition)

    def partitions_overlap(self, one: str, other: str) -> bool:
        return _is_within(one, other) or _is_within(other, one)

    def embedded_text(self, record: Record, vector_name: str) -> str | None:
        """For a copy this is its text alone, since the mark would only blur the vector."""
        value = record.fields["value"]
        return _text_of_copy(value) or _text_at(value, vector_name)

    def texts_to_embed(self, record: Record, usual_names: Sequence[str]) -> dict[str, str]:
        """Embed the fields that had vectors, or else those that the store's program embeds.

        A save replaces only the vectors of those fields. Any other would go on matching old text.
        """
        value = record.fields["value"]
        usual = [path for path in usual_names if _text_at(value, path)]
        own = list(record.fields.get("vectors", ()))
        if text := _text_of_copy(value):
            return dict.fromkeys(usual or usual_names[:1] or own or [_WHOLE_VALUE], text)
        texts = {path: text for path in own or usual if (text := _text_at(value, path))}
        is_whole = texts and len(texts) == len(own or usual)
        return texts if is_whole else {_WHOLE_VALUE: _as_text(value)}

    def as_written(
        self, copies: Sequence[Record], examples: Sequence[Record], now: datetime
    ) -> Iterator[Record]:
        values = [each.fields["value"] for each in examples]
        # LangMem's background manager fails on an item of any other shape in its namespace.
        is_managed = any("kind" in v and isinstance(v.get("content"), dict) for v in values)
        keys = Counter(filter(None, map(_text_key, values)))
        key = keys.most_common(1)[0][0] if keys else "content"
        for copy in copies:
            value = dict(copy.fields["value"])
            text = value.pop("content")
            shape = (
                {"kind": _MANAGERS_KIND, "content": {"content": text}}
                if is_managed
                else {key: text}
            )
            times = dict.fromkeys(TIMES[:2], copy.fields["created_at"] or now.isoformat())
            yield replace(copy, fields=copy.fields | times | {"value": shape | value})

    def is_copy(self, record: Record) -> bool:
        return marks.KEY in record.fields["value"]

    def wider_than(self, partition: str) -> str | None:
        return partition.rpartition(".")[0] or None

    def has_index(self, layout: Layout) -> bool:
        return bool(layout.get("indexed"))

    def label(self, record: Record) -> Label:
        value, time = record.fields["value"], parse_time(record.fields["created_at"])
        if copy := original_of(value, _text_of_copy(value)):
            return Label(copy.path or record.id, copy.session, time, _owner(record))
        return Label(record.id, time=time, owner=_owner(record))

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        match fields:
            case {
                "prefix": str(prefix),
                "key": str(key),
                "value": dict(),
                "ttl_minutes": int() | float() | None as minutes,
                "vectors": dict(found),
                "vector_times": dict(vector_times),
            }:
                pairs = list(vector_times.values())
                return (
                    record_id == id_of(prefix, key)
                    and abs(minutes or 0) < 2**31
                    and are_sound_vectors(found)
                    and all(_is_time(fields.get(name, "")) for name in TIMES)
                    and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)
                    and all(_is_time(each) for pair in pairs for each in pair)
                )
        return False

    def is_valid_layout(self, layout: Layout) -> bool:
        return (
            isinstance(layout.get("indexed", False), bool)
            and are_sound_dimensions(layout.get("dimensions"))
            and layout.get("vectorType", "vector") in VECTOR_TYPES
        )

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"namespace": record.fields["prefix"]}

    def _store_owner(self, identity: str) -> Owner | None:
        namespace = self.partition_in(identity)
        return Owner.of_namespace(namespace) if namespace else None

    def _with_text(self, original: Record, text: str) -> Record | None:
        value = _value_with_text(original.fields["value"], text) if "\0" not in text else None
        return self.record(original.id, original.fields | {"value": value}) if value else None

    def _moved(self, record: Record, source: Site, target: Site) -> Record | None:
        """Put the target's namespace in place of the source's, and keep the key and the value."""
        old, new = source.partition, target.partition
        if old and new and not _is_within(old, new):
            fields = record.fields | {"prefix": new + record.fields["prefix"].removeprefix(old)}
            record = self.record(id_of(fields["prefix"], fields["key"]), fields)
        return super()._moved(record, source, target)


def _guess_row(memory: Memory) -> Fields:
    """Guess what a row has besides its text and its times."""
    others = originals.metadata_of(replace(memory, details=memory.details[1:]))  # the namespace
    return {"value": {"content": _TEXT, **others}, "ttl_minutes": None}


def _owner(record: Record) -> Owner | None:
    """In a namespace of users or their profiles, each item's key is a user's id."""
    prefix, key = record.fields["prefix"], record.fields["key"]
    return Owner(key) if prefix in ("users", "profiles") else Owner.of_namespace(prefix)


def _is_within(inner: str, outer: str) -> bool:
    """Whether a namespace is `outer`, or lies below it."""
    return f"{inner}.".startswith(f"{outer}.")


def _text_of_copy(value: Fields) -> str | None:
    """Return the text of an item that has memadmin's mark, whichever shape it was given."""
    if marks.KEY not in value or (key := _text_key(value)) is None:
        return None
    return str(value[key]["content"] if isinstance(value[key], dict) else value[key])


def _as_placed(value: Fields) -> Fields:
    """Return a copy's value as it was before `as_written`. Any other value stays as it is."""
    if (text := _text_of_copy(value)) is None:
        return value
    shape = {key: each for key, each in value.items() if key != marks.KEY}
    shapes = [
        {"kind": _MANAGERS_KIND, "content": {"content": text}},
        *({k: text} for k in _TEXT_KEYS),
    ]
    return {"content": text, marks.KEY: value[marks.KEY]} if shape in shapes else value


def _split_value(value: Fields) -> tuple[str, Fields]:
    """Return an item's text and its other values. If no key holds text, the JSON is the text."""
    if (key := _text_key(value)) is None:
        return json.dumps(value, sort_keys=True, ensure_ascii=False, indent=2), {}
    others = dict(sorted(value.items()))
    text = others.pop(key)
    return (text["content"] if isinstance(text, dict) else text), others


def _value_with_text(value: Fields, text: str) -> Fields:
    """Return the value with this text in place of its own. It is empty if that cannot be done."""
    if (key := _text_key(value)) is None:
        edited = marks.json_object(text)
        return {} if _text_key(edited) else edited  # with such a key, it would read as other text
    return (
        value | {key: {"content": text} if isinstance(value[key], dict) else text} if text else {}
    )


def _text_key(value: Fields) -> str | None:
    match value.get("content"):
        case {"content": str(), **rest} if not rest:  # as LangMem's extractor writes it
            return "content"
    for key in _TEXT_KEYS:
        if isinstance(value.get(key), str) and (value[key] or len(value) == 1):
            return key
    return None


def _text_at(value: Fields, path: str) -> str | None:
    """Return the text that LangGraph embeds for `$`, `a.b`, `a[0]` or `a[*].b.2`.

    Where `[*]` matches several texts, LangGraph adds the number of each to the path.
    """
    if path == _WHOLE_VALUE:
        return _as_text(value)
    if len(path) > _LONGEST_PATH:
        return None
    numbered = re.fullmatch(r"(.*\[\*\].*)\.([0-9]{1,9})", path)
    found: list[object] = [value]
    for step in re.findall(r"\[[^\]]*\]|[^.\[]+", numbered[1] if numbered else path):
        found = [inner for each in found for inner in _step(each, step) if inner is not None]
    number = int(numbered[2]) if numbered else 0
    return _as_text(found[number]) if number < len(found) else None


def _step(value: object, step: str) -> Sequence[object]:
    if isinstance(value, dict):
        return [value.get(step)]
    if isinstance(value, list) and step == "[*]":
        return value
    if isinstance(value, list) and re.fullmatch(r"\[-?[0-9]{1,9}\]", step):
        index = int(step[1:-1])
        return [value[index]] if -len(value) <= index < len(value) else []
    return []


def _as_text(value: object) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True, ensure_ascii=False)
    return str(value)


def _iso(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat() if moment else None


def _is_time(value: object) -> bool:
    return value is None or parse_time(value) is not None


def _advice(copies: Sequence[str], indexes: Sequence[Record], at: Site) -> Iterator[str]:
    if copies and at.partition:
        namespace = tuple(at.partition.split("."))
        yield f"The agent sees the copies when it searches the namespace {namespace!r}."
    elif copies:
        yield "The agent sees the copies in the namespaces that they had in the source."


LANGGRAPH = LangGraphFormat()
