"""What Cloudflare's API and the Worker's have in common: paged lists and a profile's memories."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

from memadmin.base.errors import Temporary
from memadmin.net.transport import Transport

PAGE_SIZE = 500
_MAX_PAGES_WITH_NOTHING_NEW = 200

Entry = dict[str, Any]


class Page(NamedTuple):
    entries: object
    cursor: object


class Declined(NamedTuple):
    """The service refused this one memory, and stored nothing."""

    reason: str


class ProfileApi(Protocol):
    """One profile's memories, reached through either Cloudflare's API or the Worker."""

    @property
    def identity(self) -> str: ...

    @property
    def transport(self) -> Transport: ...

    def page(self, cursor: str | None) -> Page | None:
        """Return one page of the listing, or None if the service does not know the profile."""

    def get(self, memory_id: str) -> object | None:
        """Return a memory, or None if the id is unknown. The service then answers 404 or 500."""

    def remember(self, content: str, session_id: str | None) -> object | Declined: ...

    def delete(self, memory_id: str) -> bool: ...


def segment(text: str) -> str:
    """Escape any text so that it is exactly one segment of a URL's path."""
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def every_entry(fetch: Callable[[str | None], Page | None], *, key: str) -> Iterator[Entry]:
    """Yield every entry of a paged listing. Raise if the listing may be incomplete."""
    cursor: str | None = None
    cursors: set[str] = set()
    seen: set[str] = set()
    pages_with_nothing_new = 0
    while True:
        page = fetch(cursor)
        if page is None and cursor is None:
            return
        if page is None:
            raise _broken("answered 404 part of the way through")
        if not isinstance(page.entries, list) or not isinstance(page.cursor, str | None):
            raise _broken("has a malformed page")
        pages_with_nothing_new += 1
        for entry in page.entries:
            if not isinstance(entry, dict) or not isinstance(entry.get(key), str):
                raise _broken(f"has an entry without its {key}")
            if entry[key] not in seen:  # pages overlap when a write shifts them
                entry[key] = sys.intern(entry[key])  # saves memory, as the caller may keep every id
                seen.add(entry[key])
                pages_with_nothing_new = 0
                yield entry
        if not page.cursor:
            return
        if page.cursor in cursors:
            raise _broken("repeated a cursor")
        if pages_with_nothing_new > _MAX_PAGES_WITH_NOTHING_NEW:
            raise _broken(f"gave {_MAX_PAGES_WITH_NOTHING_NEW} pages with nothing new")
        cursor = page.cursor
        cursors.add(cursor)


def _broken(fault: str) -> Temporary:
    return Temporary(
        f"the service's listing {fault}, so it cannot be trusted to be complete",
        code="broken-listing",
        hint="Run this again to resume. If it keeps happening, report it to the service.",
    )
