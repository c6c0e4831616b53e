"""Reads a registry's bytes, and finds everything in them that the Worker would reject."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from jsonschema import Draft202012Validator, ValidationError, validators

from memadmin.base import javascript, schema, textinput
from memadmin.base.errors import MemadminError
from memadmin.base.secret_patterns import MANAGER_ADDRESSES
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, Entry, Registry, safe_name

MAX_FILE_BYTES = 1_000_000
_MAX_DEPTH = 32
_MAX_VALUES = 10_000  # a full registry has about 250
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_CONFLICT_MARKER = re.compile(r"^(<{7}|={7}|>{7}|\|{7})", re.MULTILINE)

_EMIT = "`memadmin registry emit` prints a version 3 registry in the form that the Worker needs."
_MAKE_ROOM = (
    "Remove expired and revoked entries with `memadmin registry prune`, or remove some entries "
    "by hand."
)


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning"]
    code: str
    path: str
    message: str  # the problem and what to do about it; it never quotes a value
    still_loads: bool = False  # true for an error in the encoding or size, not in the entries
    entry_id: str | None = None  # this and `expires_at` are set only if the entry is valid
    expires_at: str | None = None

    def to_json(self) -> dict[str, str | None]:
        return {
            "severity": self.severity,
            "code": self.code,
            "path": self.path,
            "message": self.message,
            "id": self.entry_id,
            "expiresAt": self.expires_at,
        }


@dataclass(frozen=True)
class CheckedRegistry:
    findings: Sequence[Finding]
    version: int | None = None
    entries: Sequence[tuple[str, Entry]] = ()  # the valid entries, each with its JSON path

    @property
    def worker_accepts(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def content_errors(self) -> list[Finding]:
        return [f for f in self.findings if f.severity == "error" and not f.still_loads]


def load(data: bytes, *, what: str = "the registry") -> Registry:
    """Return the registry, or raise if its content is invalid.

    A byte-order mark is no obstacle. Nor is being over the size limits, so that a registry that is
    too full can still be pruned.
    """
    checked = read(data)
    if checked.content_errors or not checked.version:
        first, *others = checked.content_errors
        where = "" if first.path == "$" else f" at {first.path}"
        raise MemadminError(
            f"{what} is invalid{where}: {first.message}",
            code="invalid-registry",
            hint="Nothing was changed."
            + (f" `memadmin registry validate` lists {len(others)} more." if others else ""),
        )
    return Registry(checked.version, tuple(entry for _, entry in checked.entries))


def load_deployable(data: bytes) -> Registry:
    """Like `load`, but also raise if the registry is too large for the Worker."""
    registry = load(data)
    if registry.exceeded_limit:
        raise MemadminError(
            f"the registry has {registry.exceeded_limit}, so every credential would be refused",
            code="invalid-registry",
            hint=_MAKE_ROOM,
        )
    return registry


def read(data: bytes) -> CheckedRegistry:
    """Check a registry's bytes, and return the findings together with the valid entries."""
    try:
        text = textinput.decode(data, what="it")
    except MemadminError as error:
        return CheckedRegistry([_error("bad-encoding", "$", f"{error.message}. {error.hint}")])
    # If the text is not JSON, report only that. Its size would say nothing about its entries.
    if fault := _check_before_parsing(text):
        return CheckedRegistry([fault])
    findings = list(_encoding_and_size_errors(data, text))
    try:
        document = _parse(text, findings)
    except json.JSONDecodeError as error:
        message = f"it is not JSON at line {error.lineno}, column {error.colno}. Correct that line."
        return CheckedRegistry([_error("not-json", "$", message)])

    stated = document.get("version") if isinstance(document, dict) else None
    version = int(stated) if isinstance(stated, float) and stated in (1, 2, 3) else None
    keys = document.get("keys") if isinstance(document, dict) else None
    keys = keys if isinstance(keys, list) else []
    findings += dict.fromkeys(_schema_errors(document, version or _likeliest_version(keys)))
    findings += (
        f for f in _length_and_duplicate_errors(keys) if all(f.path != g.path for g in findings)
    )
    invalid = {f.path.partition("]")[0] + "]" for f in findings if f.severity == "error"}
    entries = ((f"keys[{index}]", Entry(key)) for index, key in enumerate(keys))
    return CheckedRegistry(findings, version, [pair for pair in entries if pair[0] not in invalid])


def _error(code: str, path: str, message: str, *, still_loads: bool = False) -> Finding:
    return Finding("error", code, path, message, still_loads)


def _encoding_and_size_errors(data: bytes, text: str) -> Iterator[Finding]:
    if text.encode() != data:
        message = f"it is UTF-16 or starts with a byte-order mark. Save it as plain UTF-8. {_EMIT}"
        yield _error("byte-order-mark", "$", message, still_loads=True)
    if (size := len(text.encode())) > MAX_BYTES:
        padding = len(re.findall(r"\s", _STRING.sub("", text)))
        remedy = f"Whitespace is the cause. {_EMIT}" if size - padding <= MAX_BYTES else _MAKE_ROOM
        message = f"it is {size:,} bytes, but the Worker accepts at most {MAX_BYTES:,}. {remedy}"
        yield _error("too-large", "$", message, still_loads=True)


def _check_before_parsing(text: str) -> Finding | None:
    """Return an error if the text is clearly no registry, or would be slow or unsafe to parse."""
    if not text.strip():
        return _error("empty", "$", "it is empty. Check the file, or the command that gave it.")
    if text.lstrip().startswith(MANAGER_ADDRESSES):
        message = (
            "it is a secret manager's address (pass:// or op://). Fetch the registry from there "
            "first."
        )
        return _error("unresolved-reference", "$", message)
    if conflict := _CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        message = (
            f"it has git conflict markers at line {line}. Resolve the conflict, keeping every "
            "disabledAt from both sides, then run this again."
        )
        return _error("not-json", "$", message)
    depth = 0
    marks = re.findall(r"[][{},]", _STRING.sub("", text))
    for number, mark in enumerate(marks):
        depth += (mark in "[{") - (mark in "]}")
        if depth > _MAX_DEPTH or number > _MAX_VALUES:
            message = "it is too deeply nested or too long to be a registry. Check the file."
            return _error("too-complex", "$", message)
    return None


def _parse(text: str, findings: list[Finding]) -> Any:
    """Parse JSON as JavaScript does.

    Every number is a float, NaN is invalid, and the last of two fields with the same name wins.
    """

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for name, times in Counter(name for name, _ in pairs).items():
            if times > 1:
                entry_id = dict(pairs).get("id")
                where = f" in entry {safe_name(entry_id)}" if isinstance(entry_id, str) else ""
                message = (
                    f"the field {safe_name(name)} is repeated{where}, and the Worker uses the "
                    "last one. Keep only one."
                )
                findings.append(Finding("warning", "repeated-member", "$", message))
        return dict(pairs)

    def constant(name: str) -> None:
        raise json.JSONDecodeError("not a number", text, text.index(name))

    return json.loads(text, object_pairs_hook=members, parse_int=float, parse_constant=constant)


def _likeliest_version(keys: list[Any]) -> int:
    """Guess the version from the entries' fields, for when the stated version is invalid."""
    names = {name for key in keys if isinstance(key, dict) for name in key}
    return 3 if "kind" in names else 2 if names & {"permissions", "expiresAt"} else 1


def _schema_errors(document: Any, version: int) -> Iterator[Finding]:
    """Yield the schema's errors in our own words, since jsonschema's messages quote values."""
    checker = validators.extend(Draft202012Validator, {"uniqueItems": _unique})  # type: ignore[no-untyped-call]
    for error in checker(schema.load(f"registry-v{version}")).iter_errors(document):
        yield from _describe(error, version)


def _unique(_: object, __: object, items: object, ___: object) -> Iterator[ValidationError]:
    """Check `uniqueItems`. jsonschema's own check is very slow on items that cannot be sorted."""
    if isinstance(items, list) and len(set(map(repr, items))) < len(items):
        yield ValidationError("an item is repeated")


def _describe(error: ValidationError, version: int) -> Iterator[Finding]:
    rules: Any = error.schema
    value: Any = error.instance
    path = error.json_path.removeprefix("$.")
    within = "" if path == "$" else f"{path}."
    if error.validator == "required":
        for name in (name for name in rules["required"] if name not in value):
            yield _error("missing-field", within + name, "it is missing. Add it.")
    elif error.validator == "additionalProperties":
        for number, name in enumerate(value, start=1):
            if name not in rules["properties"]:
                label = name if re.fullmatch(r"\w{1,24}", name) else f"(field {number})"
                message = f"version {version} has no such field. Remove it; if it holds a secret, "
                yield _error("unknown-field", within + label, message + "replace that secret.")
    elif error.validator == "maxItems":
        message = (
            f"there are {len(value)} entries, but the Worker accepts at most {MAX_KEYS}. "
            f"{_MAKE_ROOM}"
        )
        yield _error("too-many-keys", path, message, still_loads=True)
    elif path == "version":
        yield _error("bad-version", path, "it must be the number 1, 2 or 3.")
    else:
        remedy = " Leave an optional field out; null is not allowed." if value is None else ""
        yield _error("bad-value", path, f"it must be {rules['description']}.{remedy}")


def _length_and_duplicate_errors(keys: list[Any]) -> Iterator[Finding]:
    first_use: dict[tuple[str, str], int] = {}
    for index, key in enumerate(keys):
        texts = (
            {n: v for n, v in key.items() if isinstance(v, str)} if isinstance(key, dict) else {}
        )
        for name, longest in (("userId", 256), ("logicalScope", 128)):
            if javascript.length(texts.get(name, "")) > longest:
                message = f"it must be at most {longest} UTF-16 units long; an emoji counts as two."
                yield _error("bad-value", f"keys[{index}].{name}", message)
        for name in ("id", "digest"):
            if (
                name in texts
                and (first := first_use.setdefault((name, texts[name]), index)) < index
            ):
                message = f"keys[{first}] has the same {name}. Remove or change one of them."
                yield _error(f"duplicate-{name}", f"keys[{index}].{name}", message)
