"""Reads a pickle as data, in time and memory that are in proportion to its size.

Python's own reader cannot be made to do that: it hashes what it builds, and allocates what the
pickle asks for. This one knows the instructions that Python writes in protocols 3 to 5.
"""

import json
import pickle
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

MOST_INSTRUCTIONS = 5_000_000


class BadPickle(Exception):
    """The message says why it cannot be read, and quotes no memory."""


@dataclass(frozen=True, slots=True)
class Named:
    """A class or function that the pickle names. It is never imported."""

    name: str  # such as `uuid.UUID`


@dataclass(eq=False, slots=True)
class Call:
    """An object, as the call that would have made it. The call is never made."""

    name: str
    arguments: list[object]
    state: object = None
    items: dict[str, object] = field(default_factory=dict)  # if it is a kind of dictionary


def read(data: bytes) -> object:
    """Return the value. Its tuples and sets are lists, and its keys are text, as in JSON.

    One part may be in the value many times, or inside itself.
    """
    try:
        return _Reader(data).read()
    except (LookupError, ValueError, TypeError, struct.error):
        raise BadPickle("its pickle is damaged") from None


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)


_BYTE, _SHORT, _LONG, _SIGNED = map(struct.Struct, ("<B", "<H", "<I", "<i"))
_NUMBERS = {pickle.BININT1: _BYTE, pickle.BININT2: _SHORT, pickle.BININT: _SIGNED}
_CONSTANTS = {pickle.NONE: None, pickle.NEWTRUE: True, pickle.NEWFALSE: False}
# These are followed by a length, and then by that many bytes.
_WITH_LENGTH: dict[bytes, tuple[struct.Struct, Callable[[bytes], object]]] = {
    pickle.SHORT_BINUNICODE: (_BYTE, _text),
    pickle.BINUNICODE: (_LONG, _text),
    pickle.SHORT_BINBYTES: (_BYTE, bytes),
    pickle.BINBYTES: (_LONG, bytes),
    pickle.LONG1: (_BYTE, _integer),
}
_REMEMBER = {pickle.BINPUT: _BYTE, pickle.LONG_BINPUT: _LONG}
_RECALL = {pickle.BINGET: _BYTE, pickle.LONG_BINGET: _LONG}
_SKIPPED_BYTES = {pickle.PROTO: 1, pickle.FRAME: 8}
_TUPLE_LENGTHS = {pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3}
_FLOAT_BYTES = 9  # with its instruction
_FLOATS_AT_ONCE = 1000  # as many as Python writes in a row


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._stack: list[object] = []
        self._marks: list[int] = []  # the stack's height at each mark

    def read(self) -> object:
        """The commonest instructions come first, and those with operands are all here."""
        data, stack, at = self._data, self._stack, 0
        remembered: list[object] = []
        texts: dict[str, str] = {}  # equal ones become one object, which is quick to compare
        for _ in range(MOST_INSTRUCTIONS):
            code = data[at : at + 1]
            at += 1
            if code == pickle.MEMOIZE:
                remembered.append(stack[-1])
            elif code in _WITH_LENGTH:
                length, convert = _WITH_LENGTH[code]
                start = at + length.size
                at = start + length.unpack_from(data, at)[0]
                value = convert(data[start:at])
                stack.append(texts.setdefault(value, value) if isinstance(value, str) else value)
            elif form := _REMEMBER.get(code):
                [place] = form.unpack_from(data, at)
                remembered[place : place + 1] = stack[-1:]
                at += form.size
            elif form := _NUMBERS.get(code):
                stack += form.unpack_from(data, at)
                at += form.size
            elif form := _RECALL.get(code):
                stack.append(remembered[form.unpack_from(data, at)[0]])
                at += form.size
            elif code == pickle.BINFLOAT:
                at = self._read_floats(at - 1)
            elif code == pickle.GLOBAL:
                end = data.index(b"\n", data.index(b"\n", at) + 1)
                stack.append(_named(*_text(data[at:end]).split("\n")))
                at = end + 1
            elif code in _SKIPPED_BYTES:
                at += _SKIPPED_BYTES[code]
            elif code == pickle.STOP:
                return stack.pop()
            else:
                self._build(code)
        raise BadPickle(f"its pickle has more than the limit of {MOST_INSTRUCTIONS:,} instructions")

    def _read_floats(self, start: int) -> int:
        """Read a run of floats in one call, since that is most of a point. Return where it ends."""
        codes = self._data[start : start + _FLOATS_AT_ONCE * _FLOAT_BYTES : _FLOAT_BYTES]
        count = len(codes) - len(codes.lstrip(pickle.BINFLOAT))
        self._stack += struct.unpack_from(">" + "xd" * count, self._data, start)
        return start + count * _FLOAT_BYTES

    def _build(self, code: bytes) -> None:
        stack = self._stack
        match code:
            case pickle.MARK:
                self._marks.append(len(stack))
            case pickle.EMPTY_DICT:
                stack.append({})
            case pickle.EMPTY_LIST | pickle.EMPTY_TUPLE | pickle.EMPTY_SET:
                stack.append([])
            case pickle.SETITEMS:
                self._add_to_dictionary(self._take_from(self._marks.pop()))
            case pickle.APPENDS | pickle.ADDITEMS:
                self._add_to_list(self._take_from(self._marks.pop()))
            case _ if code in _CONSTANTS:
                stack.append(_CONSTANTS[code])
            case pickle.STACK_GLOBAL:
                stack.append(_named(*self._take_from(-2)))
            case pickle.REDUCE | pickle.NEWOBJ:
                stack.append(_call(*self._take_from(-2)))
            case pickle.BUILD if isinstance(call := stack[-2], Call):
                call.state = stack.pop()
            case pickle.SETITEM:
                self._add_to_dictionary(self._take_from(-2))
            case pickle.APPEND:
                self._add_to_list([stack.pop()])
            case pickle.TUPLE | pickle.FROZENSET:
                stack.append(self._take_from(self._marks.pop()))
            case _:
                stack.append(self._take_from(-_TUPLE_LENGTHS[code]))

    def _take_from(self, height: int) -> list[object]:
        taken = self._stack[height:]
        del self._stack[height:]
        return taken

    def _add_to_list(self, values: list[object]) -> None:
        if not isinstance(target := self._stack[-1], list):
            raise TypeError
        target += values

    def _add_to_dictionary(self, keys_and_values: list[object]) -> None:
        target = self._stack[-1]
        items = target.items if isinstance(target, Call) else target
        if not isinstance(items, dict):
            raise TypeError
        items.update(zip(map(_key, keys_and_values[::2]), keys_and_values[1::2], strict=True))


def _key(key: object) -> str:
    if isinstance(key, str):
        return key
    if isinstance(key, int | float | None):
        return json.dumps(key)
    raise BadPickle("it has a key that is neither text nor a number")


def _named(module: object, name: object) -> Named:
    if not (isinstance(module, str) and isinstance(name, str)):
        raise TypeError
    return Named(f"{module[:50]}.{name[:50]}")


def _call(called: object, arguments: object) -> Call:
    match called, arguments:
        case Named("copyreg._reconstructor"), [Named(name), *_]:
            return Call(name, [])
        case Named(name), list(values):
            return Call(name, values)
        case Call("builtins.getattr", [Named(name), "_unpickle"]), list(values):
            return Call(name, values)
    raise TypeError
