"""The operations on one profile's memories. The sandbox's API and Worker both use them."""

import re
from dataclasses import dataclass

from memadmin.sandbox.behaviour import Behaviour
from memadmin.sandbox.calls import Problem
from memadmin.sandbox.database import Database, Memory, Profile, reason_to_refuse

TYPES = ("fact", "event", "instruction", "task")
MAX_PAGE_SIZE = 500


def page_size(text: str | None, *, default: int) -> int:
    if text is None:
        return default
    if not re.fullmatch(r"[0-9]{1,3}", text) or not 1 <= int(text) <= MAX_PAGE_SIZE:
        raise Problem(400, f"the page size must be 1 to {MAX_PAGE_SIZE}")
    return int(text)


@dataclass
class Memories:
    database: Database
    behaviour: Behaviour
    profile: Profile
    fault: str | None  # the fault to imitate in this call, if any

    def page(
        self, size: int, *, cursor: str | None, session_id: str | None, kind: str | None
    ) -> tuple[list[Memory], str | None]:
        """One page of the listing, and the cursor of the next."""
        place = re.fullmatch(r"([0-9]{0,18})(\.*)", cursor or "")
        if not place:
            raise Problem(400, "invalid cursor")
        if kind is not None and kind not in TYPES:
            raise Problem(400, f"the type must be one of {', '.join(TYPES)}")
        if self.fault == "listing-404" and cursor:
            raise Problem(404, "not found")
        if self.fault == "empty-page":
            return [], f"{cursor or ''}."  # a new cursor for the same position
        size = min(size, self.behaviour.page_size)
        entries = self.database.active(
            self.profile,
            after=int(place[1]) if place[1] else None,
            limit=size + 1,
            newest_first=self.behaviour.newest_first,
            lag=self.behaviour.listing_lag,
            session_id=session_id,
            kind=kind,
        )
        positions = [entry.pop("position") for entry in entries]
        if self.fault == "repeated-cursor":
            return entries[:size], cursor or "."
        return entries[:size], str(positions[size - 1]) if len(entries) > size else None

    def get(self, memory_id: str) -> Memory:
        return _known(self.database.get(self.profile, memory_id))

    def delete(self, memory_id: str) -> Memory:
        return _known(self.database.delete(self.profile, memory_id))

    def remember(self, content: object, session_id: str | None) -> Memory:
        if reason := reason_to_refuse(content, session_id):
            raise Problem(400, reason)
        altered = " (altered)" if self.fault == "altered-echo" else ""
        return self.database.remember(self.profile, f"{content}{altered}", session_id)


def _known(memory: Memory | None) -> Memory:
    if memory is None:
        raise Problem(500, "internal error")  # not 404: this is what the live service does
    return memory
