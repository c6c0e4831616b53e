"""Reads and writes the pickles in which local Qdrant keeps its points, without running any code."""

import base64
import io
import pickle
import uuid

from memadmin.kinds.mem0 import pickled_values, pickles
from memadmin.kinds.mem0.format import is_sparse_vector
from memadmin.kinds.mem0.payloads import is_payload
from memadmin.kinds.mem0.pickles import BadPickle, Call
from memadmin.model import vectors
from memadmin.model.record import Fields, Record

_MODULE = "qdrant_client.http.models.models"
_POINT = f"{_MODULE}.PointStruct"
_SPARSE_VECTOR = f"{_MODULE}.SparseVector"


def keys_of(point_id: str) -> list[str]:
    """Return every key that a point's row can have. A new row gets the first."""
    return [base64.b64encode(pickle.dumps(point_id, protocol)).decode() for protocol in (4, 5, 3)]


def id_in(key: str) -> str:
    """Return the point id that a row's key stands for."""
    try:
        point_id = str(uuid.UUID(_text(pickles.read(base64.b64decode(key, validate=True)))))
    except (ValueError, TypeError):
        raise BadPickle("its id is not a UUID") from None
    if key not in keys_of(point_id):
        raise BadPickle("its id is not written as Mem0 writes ids")
    return point_id


def load(data: bytes, point_id: str, *, with_vectors: bool) -> Fields:
    """Return the fields of the record that a pickled point holds."""
    point = _fields_of(pickles.read(data), _POINT)
    payload = pickled_values.as_json(point.get("payload"), pickle_bytes=len(data))
    found = point.get("vector")
    named = {"": found} if isinstance(found, list) else found
    if point.get("id") != point_id:
        raise BadPickle("its row and its content give different ids")
    if not is_payload(payload):
        raise BadPickle("its payload is not JSON with text under `data`")
    if not (isinstance(named, dict) and named.keys() <= {"", "bm25"}):
        raise BadPickle("it has vectors that Mem0 does not write")
    fields: Fields = {"payload": payload, "vectors": {}}
    if with_vectors and named.get(""):
        try:
            fields["vectors"][""] = vectors.from_numbers(named[""])
        except ValueError:
            raise BadPickle("its vector is not a list of numbers") from None
    if with_vectors and "bm25" in named:
        sparse = _fields_of(named["bm25"], _SPARSE_VECTOR)
        fields["bm25"] = {name: sparse.get(name) for name in ("indices", "values")}
        if not is_sparse_vector(fields["bm25"]):
            raise BadPickle("its bm25 vector is not a sparse vector")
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


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _fields_of(model: object, class_name: str) -> dict[str, object]:
    match model:
        case Call(name, state={"__dict__": dict(fields)}) if name == class_name:
            return fields
        case Call():
            raise pickled_values.unknown(model)
    raise BadPickle("it is not one of Qdrant's points")


# The functions below return pickle instructions that leave one value on the stack. They are joined
# by hand, because the pickle module can name a class only if its package is installed.


def _plain(value: object) -> bytes:
    written = io.BytesIO()
    pickler = pickle.Pickler(written, protocol=3)  # this protocol has no frames to break
    pickler.fast = True  # write each repeat in full, since a reader limits how far they may grow
    pickler.dump(value)
    return written.getvalue()[2:-1]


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
