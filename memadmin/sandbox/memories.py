"""Agent Memory's calls on one profile, which both the API and the Worker pass through to."""

import re
from dataclasses import dataclass

from memadmin.sandbox.behaviour import Behaviour, Call, Problem
from memadmin.sandbox.database import Database, Memory, Profile, fault_in


def page_size(text: str | None, *, default: int) -> int:
    if text is None:
        return default
    if not re.fullmatch(r"[0-9]{1,3}", text) or not 1 <= int(text) <= 500:
        raise Problem(400, "the page size must be 1 to 500")
    return int(text)


@dataclass
class Memories:
    database: Database
    behaviour: Behaviour
    profile: Profile

    def page(self, call: Call, size: int) -> tuple[list[Memory], str | None]:
        cursor = call.query.get("cursor")
        place = re.fullmatch(r"([0-9]{0,18})(\.*)", cursor or "")
        if not place:
            raise Problem(400, "invalid cursor")
        if call.fault == "listing-404" and cursor:
            raise Problem(404, "not found")
        if call.fault == "empty-page":
            return [], f"{cursor or ''}."  # the same place, under a new name
        size = min(size, self.behaviour.page_size)
        entries = self.database.active(
            self.profile,
            after=int(place[1]) if place[1] else None,
            limit=size + 1,
            newest_first=self.behaviour.newest_first,
            lag=self.behaviour.listing_lag,
            session_id=call.query.get("session_id"),
            kind=call.query.get("type"),
        )
        positions = [entry.pop("position") for entry in entries]
        if call.fault == "repeated-cursor":
            return entries[:size], cursor or "."
        return entries[:size], str(positions[size - 1]) if len(entries) > size else None

    def by_id(self, call: Call, memory_id: str) -> Memory:
        act = self.database.delete if call.method == "DELETE" else self.database.get
        if memory := act(self.profile, memory_id):
            return memory
        raise Problem(500, "internal error")  # not 404: this is what the live service does

    def remember(self, call: Call) -> Memory:
        body = call.json()
        if fault := fault_in(body.get("content"), body.get("sessionId")):
            raise Problem(400, fault)
        content = body["content"] + (" (altered)" if call.fault == "altered-echo" else "")
        return self.database.remember(self.profile, content, body.get("sessionId"))
