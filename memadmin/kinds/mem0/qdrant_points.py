"""Reads and writes the pickles in which local Qdrant keeps its points, without running any code."""

import base64
import datetime
import io
import json
import pickle
import uuid
from typing import cast

from memadmin.kinds.mem0.format import is_payload, is_sparse_vector
from memadmin.model import vectors
from memadmin.model.record import Fields, Record

_MODULE = "qdrant_client.http.models.models"
# Older versions of Qdrant pickle a payload's dates as they are. These classes only hold values.
_DATE_CLASSES = ("date", "datetime", "timedelta", "timezone")


class BadPoint(Exception):
    """A point that memadmin cannot read. The message says why, and quotes no memory."""


class _Model:
    """Stands in for one of Qdrant's classes. It holds the object's fields, and does nothing."""

    __slots__ = ("state",)

    def __setstate__(self, state: object) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    """A pickle can call only what this hands it, which is `_Model` and the classes of dates."""

    def find_class(self, module: str, name: str) -> type:
        if module == _MODULE and name in ("PointStruct", "SparseVector"):
            return _Model
        if module == "datetime" and name in _DATE_CLASSES:
            return cast(type, getattr(datetime, name))
        raise BadPoint(f"it holds a Python object of type {f'{module}.{name}'[:80]!a}")


def keys_of(point_id: str) -> list[str]:
    """Return every key that a point's row can have. A new row gets the first."""
    return [base64.b64encode(pickle.dumps(point_id, protocol)).decode() for protocol in (4, 5, 3)]


def id_in(key: str) -> str:
    """Return the point id that a row's key stands for."""
    try:
        point_id = str(uuid.UUID(_text(_unpickle(base64.b64decode(key, validate=True)))))
    except (ValueError, TypeError):
        raise BadPoint("its id is not a UUID") from None
    if key not in keys_of(point_id):
        raise BadPoint("its id is not written as Mem0 writes ids")
    return point_id


def load(data: bytes, point_id: str, *, with_vectors: bool) -> Fields:
    """Return the fields of the record that a pickled point holds."""
    point = _fields_of(_unpickle(data))
    payload, found = point.get("payload"), point.get("vector")
    named = {"": found} if isinstance(found, list) else found
    if point.get("id") != point_id:
        raise BadPoint("its row and its content give different ids")
    if not (is_payload(payload) and _is_json(payload, most_values=len(data))):
        raise BadPoint("its payload is not JSON with text under `data`")
    if not (isinstance(named, dict) and named.keys() <= {"", "bm25"}):
        raise BadPoint("it has vectors that Mem0 does not write")
    if b"datetime" in data:
        payload = _with_dates_as_text(payload)
    fields: Fields = {"payload": payload, "vectors": {}}
    if with_vectors and named.get(""):
        try:
            fields["vectors"][""] = vectors.from_numbers(named[""])
        except ValueError:
            raise BadPoint("its vector is not a list of numbers") from None
    if with_vectors and "bm25" in named:
        sparse = _fields_of(named["bm25"])
        fields["bm25"] = {name: sparse.get(name) for name in ("indices", "values")}
        if not is_sparse_vector(fields["bm25"]):
            raise BadPoint("its bm25 vector is not a sparse vector")
    return fields


def dump(record: Record, *, with_bm25: bool) -> bytes:
    """Return what Qdrant would have pickled for the record."""
    named = {n: _plain(list(vectors.to_numbers(v))) for n, v in record.fields["vectors"].items()}
    if with_bm25 and (sparse := record.fields.get("bm25")):
        fields = {name: _plain(sparse[name]) for name in ("indices", "values")}
        named["bm25"] = _model("SparseVector", fields)
    payload = _plain(record.fields["payload"])
    point = {"id": _plain(record.id), "vector": _dict(named), "payload": payload}
    return pickle.PROTO + b"\4" + _model("PointStruct", point) + pickle.STOP


def _unpickle(data: bytes) -> object:
    try:
        return _InertUnpickler(io.BytesIO(data)).load()
    except BadPoint:
        raise
    except Exception:  # a damaged pickle can raise almost anything
        raise BadPoint("its pickle is damaged") from None


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _fields_of(model: object) -> dict[str, object]:
    match model:
        case _Model(state={"__dict__": dict(fields)}):
            return fields
    raise BadPoint("it is not one of Qdrant's points")


def _with_dates_as_text(payload: object) -> object:
    """Return the payload as Qdrant shows it to Mem0, with each date in ISO 8601."""
    try:
        text = json.dumps(payload, default=lambda date: date.isoformat().replace("+00:00", "Z"))
        return json.loads(text)
    except (ValueError, RecursionError):
        raise BadPoint("its pickle is damaged") from None


def _is_json(value: object, *, most_values: int) -> bool:
    """Whether the value is JSON or dates. `most_values` stops a list that contains itself."""
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict | list | tuple):
            most_values -= len(each)
            if most_values < 0 or (isinstance(each, dict) and set(map(type, each)) - {str}):
                return False
            waiting += each.values() if isinstance(each, dict) else each
        elif not isinstance(each, str | int | float | datetime.date | None):
            return False
    return True


# The functions below return pickle instructions that leave one value on the stack. They are joined
# by hand, because the pickle module can name a class only if its package is installed.


def _plain(value: object) -> bytes:
    return pickle.dumps(value, protocol=3)[2:-1]  # this protocol has no frames to break


def _dict(values: dict[str, bytes]) -> bytes:
    items = b"".join(_plain(name) + value for name, value in values.items())
    return pickle.EMPTY_DICT + pickle.MARK + items + pickle.SETITEMS


def _model(name: str, fields: dict[str, bytes]) -> bytes:
    """Build one of Qdrant's pydantic models, with the state that pydantic 2 expects."""
    names = pickle.EMPTY_SET + pickle.MARK + b"".join(map(_plain, fields)) + pickle.ADDITEMS
    state = {
        "__dict__": _dict(fields),
        "__pydantic_extra__": pickle.NONE,
        "__pydantic_fields_set__": names,
        "__pydantic_private__": pickle.NONE,
    }
    new = pickle.GLOBAL + f"{_MODULE}\n{name}\n".encode() + pickle.EMPTY_TUPLE + pickle.NEWOBJ
    return new + _dict(state) + pickle.BUILD
