"""The Worker's nine tools. MCP calls them by name, and each REST route maps to one of them.

Simple rules stand in for the service's model in search, summary and ingest.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from memadmin.sandbox import schemas
from memadmin.sandbox.calls import Problem
from memadmin.sandbox.memories import MAX_PAGE_SIZE, TYPES, Memories
from memadmin.sandbox.schemas import BOOLEAN, NUMBER, STRING, STRING_OR_NULL, Arguments, Schema
from memadmin.sandbox.search import Search

Result = Mapping[str, object]

DEFAULT_PAGE_SIZE = 50
_MAX_CANDIDATES = 10
_MEMORIES_IN_AN_ANSWER = {"short": 1, "medium": 3, "long": 10}
_MEMORIES_IN_A_SUMMARY = 20  # of each type


@dataclass(frozen=True)
class Caller:
    """Who is calling a tool: what their credential allows, and the profile that it opens."""

    permissions: Collection[str]
    memories: Memories
    search: Search


@dataclass(frozen=True)
class Tool:
    description: str
    permission: str
    failure: str  # all that an MCP client is told when storage fails
    takes: Schema
    gives: Schema
    run: Callable[[Caller, Arguments], Result]

    def require_permission(self, caller: Caller) -> None:
        if self.permission not in caller.permissions:
            raise Problem(403, f"Credential lacks the {self.permission} permission")


def _add(caller: Caller, given: Arguments) -> Result:
    memory = caller.memories.remember(given["content"], given.get("sessionId"))
    return {name: memory[name] for name in _ENTRY["properties"]}


def _get(caller: Caller, given: Arguments) -> Result:
    memory = caller.memories.get(given["id"])
    return {name: memory[name] for name in _ENTRY["properties"]}


def _search(caller: Caller, given: Arguments) -> Result:
    """The answer is the text of the best few matches."""
    found = caller.search.best_matches(caller.memories.profile, given["query"], _MAX_CANDIDATES)
    quoted = found[: _MEMORIES_IN_AN_ANSWER[given.get("responseLength", "medium")]]
    return {
        "count": len(found),
        "answer": "\n\n".join(memory["content"] for memory, _ in quoted),
        "candidates": [
            {name: memory[name] for name in ("id", "summary", "sessionId")} | {"score": score}
            for memory, score in found
        ],
    }


def _ingest(caller: Caller, given: Arguments) -> Result:
    """Each message from the user becomes a memory, unless its session has that text already."""
    memories, session_id = caller.memories, given.get("sessionId")
    for message in given["messages"]:
        content = message["content"]
        if message["role"] == "user" and not memories.database.has_text(
            memories.profile, content, session_id
        ):
            memories.remember(content, session_id)
    return {"ingested": True}


def _list(caller: Caller, given: Arguments) -> Result:
    entries, cursor = caller.memories.page(
        int(given.get("limit", DEFAULT_PAGE_SIZE)),  # JSON may write a whole number as 5.0
        cursor=given.get("cursor"),
        session_id=given.get("sessionId"),
        kind=given.get("type"),
    )
    return {"count": len(entries), "memories": entries, "cursor": cursor}


def _delete(caller: Caller, given: Arguments) -> Result:
    caller.memories.delete(given["id"])
    return {"deleted": True}


def _delete_session(caller: Caller, given: Arguments) -> Result:
    caller.memories.database.delete_session(caller.memories.profile, given["sessionId"])
    return {"deleted": True}


def _summary(caller: Caller, given: Arguments) -> Result:
    """A heading for each type, over the summaries of its newest memories."""
    sections = []
    for kind in TYPES:
        newest = caller.memories.database.active(
            caller.memories.profile,
            limit=_MEMORIES_IN_A_SUMMARY,
            newest_first=True,
            session_id=given.get("sessionId"),
            kind=kind,
        )
        if lines := [f"- {' '.join(entry['summary'].split())}" for entry in newest]:
            sections.append("\n".join([f"## {kind.capitalize()}s", "", *lines]))
    return {"summary": "\n\n".join(sections) or "No memories."}


def _stats(caller: Caller, _: Arguments) -> Result:
    """Like the Worker, this counts only the first page."""
    entries, cursor = caller.memories.page(MAX_PAGE_SIZE, cursor=None, session_id=None, kind=None)
    by_type = Counter(entry["type"] for entry in entries)
    return {"total": len(entries), "byType": by_type, "truncated": cursor is not None}


_CONTENT = schemas.text(schemas.MAX_BYTES["content"])
_SESSION = {"type": "string", "maxLength": 64}
_BY_ID = schemas.arguments("id", id=schemas.text(512))
_MESSAGE = schemas.arguments(
    "role", "content", role=schemas.one_of("system", "user", "assistant"), content=_CONTENT
)
_ID_FIELDS = {"id": STRING, "type": STRING, "summary": STRING}
_SESSION_AND_TIME_FIELDS = {"sessionId": STRING_OR_NULL, "createdAt": STRING, "updatedAt": STRING}
_ENTRY = schemas.result(**_ID_FIELDS, content=STRING, **_SESSION_AND_TIME_FIELDS)
_LISTED_ENTRY = schemas.result(**_ID_FIELDS, **_SESSION_AND_TIME_FIELDS)
_CANDIDATE = schemas.result(id=STRING, summary=STRING, sessionId=STRING_OR_NULL, score=NUMBER)
_DELETED = schemas.result(deleted=BOOLEAN)

TOOLS = {
    "memory_add": Tool(
        description="Store one memory, exactly as it is given.",
        permission="write",
        failure="Unable to store memory",
        takes=schemas.arguments("content", content=_CONTENT, sessionId=_SESSION),
        gives=_ENTRY,
        run=_add,
    ),
    "memory_search": Tool(
        description="Find the memories that best match the words of a query.",
        permission="read",
        failure="Unable to search memories",
        takes=schemas.arguments(
            "query",
            query=schemas.text(schemas.MAX_BYTES["query"]),
            thinkingLevel=schemas.one_of("low", "medium", "high"),
            responseLength=schemas.one_of(*_MEMORIES_IN_AN_ANSWER),
        ),
        gives=schemas.result(
            count=NUMBER, answer=STRING, candidates={"type": "array", "items": _CANDIDATE}
        ),
        run=_search,
    ),
    "memory_ingest": Tool(
        description="Store what the user said in a conversation. Repeating a call adds nothing.",
        permission="write",
        failure="Unable to ingest memories",
        takes=schemas.arguments(
            "messages",
            messages={"type": "array", "minItems": 1, "maxItems": 100, "items": _MESSAGE},
            sessionId=_SESSION,
        ),
        gives=schemas.result(ingested=BOOLEAN),
        run=_ingest,
    ),
    "memory_list": Tool(
        description="List memories without their content. Pass the cursor back for the next page.",
        permission="read",
        failure="Unable to list memories",
        takes=schemas.arguments(
            type=schemas.one_of(*TYPES),
            sessionId=_SESSION,
            limit={"type": "integer", "minimum": 1, "maximum": MAX_PAGE_SIZE},
            cursor={"type": "string", "maxLength": 4096},
        ),
        gives=schemas.result(
            count=NUMBER, memories={"type": "array", "items": _LISTED_ENTRY}, cursor=STRING_OR_NULL
        ),
        run=_list,
    ),
    "memory_get": Tool(
        description="Read one memory, with its content.",
        permission="read",
        failure="Unable to retrieve memory",
        takes=_BY_ID,
        gives=_ENTRY,
        run=_get,
    ),
    "memory_delete": Tool(
        description="Delete one memory for good.",
        permission="delete",
        failure="Unable to delete memory",
        takes=_BY_ID,
        gives=_DELETED,
        run=_delete,
    ),
    "memory_delete_session": Tool(
        description="Delete every memory of one session for good.",
        permission="delete",
        failure="Unable to delete session memories",
        takes=schemas.arguments("sessionId", sessionId=schemas.text(64)),
        gives=_DELETED,
        run=_delete_session,
    ),
    "memory_summary": Tool(
        description="Outline the newest memories in Markdown, for all sessions or for one.",
        permission="read",
        failure="Unable to summarize memories",
        takes=schemas.arguments(sessionId=_SESSION),
        gives=schemas.result(summary=STRING),
        run=_summary,
    ),
    "memory_stats": Tool(
        description="Count the memories of each type, among the first 500.",
        permission="read",
        failure="Unable to load memory statistics",
        takes=schemas.arguments(),
        gives=schemas.result(
            total=NUMBER,
            byType={"type": "object", "propertyNames": STRING, "additionalProperties": NUMBER},
            truncated=BOOLEAN,
        ),
        run=_stats,
    ),
}
