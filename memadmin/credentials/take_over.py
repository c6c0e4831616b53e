"""Reads the version 1 files in the state folder, as events for one registry's history.

Those are `history.jsonl`, `revocations.json` and the push records in `pushes/`.
They cover every registry on the machine, so they are left in place for the others to take over.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from memadmin.base import schema, textinput, times
from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.credentials import marker, timestamps
from memadmin.credentials.events import EntryChange, Event, Revocations, without_forerunners
from memadmin.credentials.history import History, reachable
from memadmin.credentials.registry import Entry, Registry
from memadmin.credentials.secret import FINGERPRINT_LENGTH, hashed
from memadmin.credentials.storage import InFile, Location

_MAX_BYTES = 64 * 2**20
_UNKNOWN = "(unknown)"
_ANY_MANAGER = "a secret manager"  # how the target of an edit in a secret manager begins


def missing_events(saved: History, location: Location, registry: Registry | None) -> list[Event]:
    """Return what the state folder knows of this registry, and `saved` lacks."""
    folder = None
    with suppress(MemadminError):  # with no home folder, there is nothing to take over
        folder = variables.state_dir()
    if not folder:
        return []
    logged = _logged_events(folder / "history.jsonl")
    entries = [*History(logged).entries, *(registry or Registry()).entries]
    names = {hashed(name): name for e in entries for name in (e.user_id, e.scope) if name}
    pushes = [_last_push(path, names) for path in sorted(folder.glob("pushes/*.json"))]
    pushes = [_with_its_exact_time(push, logged) for push in pushes]
    events = _about_this_registry([*logged, *pushes], saved, location, registry)
    events += _revocations(folder / "revocations.json")
    known = set(map(_identity, saved.events))
    return [event for event in events if _identity(event) not in known]


def _about_this_registry(
    events: Sequence[Event], saved: History, location: Location, registry: Registry | None
) -> list[Event]:
    """Keep the events that a chain of markers and places links with this registry."""
    where = location.full_name if isinstance(location, InFile) else _ANY_MANAGER
    starts = {_place(where, variables.environment_name())}
    starts.update(event.after for event in saved.events if event.action != "other-push")
    if registry:
        starts.add(marker.of(registry))
        secrets = {entry.fingerprint for entry in registry.entries}
        starts.update(e.after for e in events if any(c.fingerprint in secrets for c in e.entries))
    links = [
        (event.after, other)
        for event in events
        for other in (event.before, _place(event.target, event.environment))
        if other
    ]
    linked = reachable(starts, [*links, *((end, start) for start, end in links)])
    ours = [event for event in events if event.after in linked]
    # With no registry at hand, as for `registry log`, nothing shows which events are another's.
    return ours if ours or registry or saved.events else list(events)


def _place(target: str, environment: str | None) -> str:
    """Name a file or script. Of a secret manager's item, only the environment is known."""
    return f"{_ANY_MANAGER} of {environment}" if target.startswith(_ANY_MANAGER) else target


def _identity(event: Event) -> tuple[object, ...]:
    return event.at, event.action, event.target, event.after, event.confirmed, len(event.revoked)


def _logged_events(path: Path) -> list[Event]:
    lines = _read(path).splitlines() if path.exists() else []
    readable = filter(None, (schema.parse(line, "history-v1") for line in lines))
    return without_forerunners([Event.from_line(fields) for fields in readable])


def _last_push(path: Path, names: Mapping[str, str]) -> Event:
    """Read a push record. It has users and scopes only as hashes, which `names` may explain."""
    record = _load(path, "push-record-v1", code="bad-push-record")
    entries = []
    for key in record["keys"]:
        named = {f: names.get(key[f], _UNKNOWN) for f in ("userId", "logicalScope") if f in key}
        entry = Entry({**key, **named, "fingerprint": key["digest"][:FINGERPRINT_LENGTH]})
        entries.append(EntryChange.of(entry, "unchanged"))
    used = {field for key in record["keys"] for field in key}
    return Event(
        "take-over",
        record["destination"],
        before=None,
        after=marker.of_hashed(record["keys"]),
        entries=entries,
        registry_version=3 if "kind" in used else 2 if "permissions" in used else 1,
        revoked=_by_fingerprint(record["revoked"]),
        confirmed=record["confirmed"],
        at=times.parse_time(record["pushedAt"]) or timestamps.LONG_AGO,
        operator=_UNKNOWN,
        host=_UNKNOWN,
        environment=None,
    )


def _with_its_exact_time(push: Event, logged: Sequence[Event]) -> Event:
    """A push record has whole seconds, so it may seem older than the edit that it pushed."""
    logged_at = (each.at for each in logged if each.after == push.after)
    in_that_second = (at for at in logged_at if at.replace(microsecond=0) == push.at)
    return replace(push, at=max(in_that_second, default=push.at))


def _revocations(path: Path) -> Iterator[Event]:
    """Yield every revocation. Nothing shows which registry one was made in, so each takes all."""
    if not path.exists():
        return
    if revoked := _by_fingerprint(_load(path, "revocations-v1", code="bad-revocations")["revoked"]):
        at = max(revoked.values())
        yield Event("take-over", path.name, before=None, after="", revoked=revoked, at=at)


def _by_fingerprint(revoked: Mapping[str, str]) -> Revocations:
    return {key[:FINGERPRINT_LENGTH]: timestamps.read(since) for key, since in revoked.items()}


def _read(path: Path) -> bytes:
    return textinput.read_bytes(path, what="the state folder's file", limit=_MAX_BYTES)


def _load(path: Path, schema_name: str, *, code: str) -> dict[str, Any]:
    if fields := schema.parse(_read(path), schema_name):
        return fields
    raise MemadminError(
        f"{path} is damaged, so the revocations in it cannot be taken over",
        code=code,
        hint="Restore it from a backup, or move it away to go on without them.",
    )
