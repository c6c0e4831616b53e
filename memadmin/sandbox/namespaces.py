"""Cloudflare's API for Agent Memory: namespaces, their profiles, and the profiles' memories."""

import re
import uuid
from collections.abc import Mapping, Sequence

from memadmin.base import times
from memadmin.sandbox import envelope
from memadmin.sandbox.behaviour import Behaviour
from memadmin.sandbox.calls import Answer, Call, Problem
from memadmin.sandbox.database import Database, Profile
from memadmin.sandbox.memories import Memories, page_size

_NAME = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?")
_DEFAULT_PAGE_SIZE = 20


class Namespaces:
    def __init__(self, database: Database, behaviour: Behaviour) -> None:
        self._database = database
        self._behaviour = behaviour
        self._started_at = times.iso(behaviour.now())

    def answer(self, call: Call, route: list[str]) -> Answer:
        size = page_size(call.query.get("per_page"), default=_DEFAULT_PAGE_SIZE)
        size = min(size, self._behaviour.page_size)
        after = call.query.get("cursor", "")
        match call.method, route:
            case "GET", [] | [""]:
                names = sorted(name for name in self._creation_times() if name > after)
                return _page_by_name([self._described(name) for name in names[: size + 1]], size)
            case "POST", [] | [""]:
                return self._create(_checked_name(call.json().get("name"), "namespace", 32))
            case _, [namespace, *_] if not self._exists(namespace):
                raise Problem(404, "namespace not found")
            case "GET", [namespace]:
                return envelope.success(self._described(namespace))
            case "GET", [namespace, "profiles"]:
                found = self._database.profiles(namespace, after=after, limit=size + 1)
                return _page_by_name(found, size)
            case _, [namespace, "profiles", name, *rest]:
                profile = Profile(namespace, _checked_name(name, "profile", 100))
                return self._profile(call, profile, rest, size)
        raise Problem(404, "no such route", 7000)

    def _exists(self, name: str) -> bool:
        return name in self._behaviour.namespaces or name in self._database.namespaces()

    def _creation_times(self) -> dict[str, str]:
        """Return when each namespace was created, including those that the sandbox started with."""
        given = dict.fromkeys(self._behaviour.namespaces, self._started_at)
        return given | self._database.namespaces()

    def _described(self, name: str) -> dict[str, str]:
        created = self._creation_times()[name]
        made_up_id = uuid.uuid5(uuid.NAMESPACE_URL, name).hex
        return {"id": made_up_id, "name": name, "created_at": created, "updated_at": created}

    def _create(self, name: str) -> Answer:
        if name in self._behaviour.namespaces or not self._database.add_namespace(name):
            raise Problem(409, "a namespace with this name already exists", 10008)
        return envelope.success(self._described(name), status=201)

    def _profile(self, call: Call, profile: Profile, route: list[str], size: int) -> Answer:
        memories = Memories(self._database, self._behaviour, profile, call.fault)
        match call.method, route:
            case "GET", ["memories"]:
                if self._behaviour.unknown_profile_404 and not self._database.has_profile(profile):
                    raise Problem(404, "profile not found")
                entries, cursor = memories.page(
                    size,
                    cursor=call.query.get("cursor"),
                    session_id=call.query.get("session_id"),
                    kind=call.query.get("type"),
                )
                return envelope.page(entries, cursor)
            case "GET", ["memories", memory_id]:
                return envelope.success(memories.get(memory_id))
            case "DELETE", ["memories", memory_id]:
                return envelope.success(memories.delete(memory_id))
            case "POST", ["remember"]:
                body = call.json()
                memory = memories.remember(body.get("content"), body.get("sessionId"))
                return envelope.success(memory, status=201)
            case "DELETE", ["sessions", session_id] if session_id:
                self._database.delete_session(profile, session_id)
                return envelope.success(None)
            case "DELETE", []:
                self._database.delete_profile(profile)
                return envelope.success(None)
        raise Problem(404, "no such route", 7000)


def _checked_name(name: object, kind: str, longest: int) -> str:
    if not isinstance(name, str) or len(name) > longest or not _NAME.fullmatch(name):
        raise Problem(400, f"invalid {kind} name")
    return name


def _page_by_name(entries: Sequence[Mapping[str, str]], size: int) -> Answer:
    """Make a page of `size` entries. An extra entry in `entries` means that more follow."""
    return envelope.page(entries[:size], entries[size - 1]["name"] if len(entries) > size else None)
