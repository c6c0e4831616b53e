"""`registry emit`: the registry for Wrangler to push, with the checks that need no network."""

from collections.abc import Collection
from datetime import datetime

from memadmin.base.javascript import stringify
from memadmin.credentials import history, lifecycle, marker, push_refusals, tombstones, validation
from memadmin.credentials.events import EntryChange, Event
from memadmin.credentials.history import History
from memadmin.credentials.history_file import HistoryFile
from memadmin.credentials.registry import Registry
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials.editing import Warn, warning_on_failure

_MOST_SECRETS = 100  # that `wrangler secret bulk` takes at once


def emit(
    location: Location, *, bulk: bool, may_revive: Collection[str], warn: Warn, now: datetime
) -> bytes:
    """Return the registry's text, or with `bulk` the input of `wrangler secret bulk`."""
    registry = validation.load_deployable(location.read())
    lifecycle.require_current(registry)
    file = HistoryFile.open(location, registry)
    revived = history.revived(registry, file.history.revoked, now=now)
    if ids := [entry.id for entry in revived if entry.id not in may_revive]:
        raise push_refusals.would_revive(ids)
    text = stringify(_bulk_secrets(registry, file.history, now)) if bulk else registry.text
    unrecorded = dict(history.disabled_in(registry)).keys() - file.history.revoked.keys()
    if bulk or unrecorded:  # the history must learn of each revocation that Wrangler may deploy
        event = Event(
            "emit",
            target="Wrangler",
            before=None,
            after=marker.of(registry),
            entries=[EntryChange.of(entry, "unchanged") for entry in registry.entries],
            registry_version=registry.version,
            revived=[entry.fingerprint for entry in revived],
            confirmed=False,
        )
        with warning_on_failure("this is missing from the history", warn):
            file.append(event)
    return text


def _bulk_secrets(registry: Registry, past: History, now: datetime) -> dict[str, str | None]:
    current = marker.of(registry)
    needed = tombstones.needed(registry, current, past, past.revoked, now=now)
    secrets: dict[str, str | None] = {
        marker.REGISTRY_SECRET: registry.text.decode(),
        current: marker.TEXT,
        **dict.fromkeys(map(tombstones.name_of, sorted(needed)), tombstones.TEXT),
    }
    removed = [name for name in _earlier_names(past) if name not in secrets]
    return secrets | dict.fromkeys(removed[: _MOST_SECRETS - len(secrets)])  # null deletes one


def _earlier_names(past: History) -> list[str]:
    """Return the markers and tombstones that the script may have, the likeliest first.

    A marker that the history lacks stays on the script, so that the next push or `registry status`
    notices that someone's changes were overwritten.
    """
    ours = (event for event in past.events if event.action != "other-push")
    newest_first = sorted(ours, key=lambda event: event.at)[::-1]
    last_sent = [event for event in newest_first if event.action in ("push", "emit")][:1]
    names: list[str | None] = []
    for sent in last_sent:
        then = History([event for event in past.events if event.at <= sent.at])
        held = then.versions.get(sent.after, Registry())
        deployed = tombstones.needed(held, sent.after, then, then.revoked, now=sent.at)
        names += [sent.after, *map(tombstones.name_of, sorted(deployed))]
    names += (name for event in newest_first for name in (event.after, event.before))
    return [name for name in dict.fromkeys(names) if name]
