"""The Worker's REST routes under `/api`, each of which runs one of its tools."""

from memadmin.sandbox import schemas
from memadmin.sandbox.calls import Answer, Call, Problem
from memadmin.sandbox.memories import page_size
from memadmin.sandbox.schemas import Arguments
from memadmin.sandbox.tools import DEFAULT_PAGE_SIZE, TOOLS, Caller

_MAX_BODY_BYTES = 256 * 1024


def answer(call: Call, caller: Caller) -> Answer:
    """Unlike MCP, REST checks the permission before the arguments, and refuses unknown ones."""
    name = _tool_name(call)
    tool = TOOLS[name]
    tool.require_permission(caller)
    given = _arguments(call, name)
    if not given.keys() <= tool.takes["properties"].keys():
        raise Problem(400, f"the body may have only {', '.join(tool.takes['properties'])}")
    schemas.check(tool.takes, given)
    return Answer(201 if name == "memory_add" else 200, tool.run(caller, given))


def _tool_name(call: Call) -> str:
    match call.method, call.segments[1:]:
        case "GET", ["memories"]:
            return "memory_list"
        case "POST", ["memories"]:
            return "memory_add"
        case "GET", ["memories", _]:
            return "memory_get"
        case "DELETE", ["memories", _]:
            return "memory_delete"
        case "DELETE", ["session", _]:
            return "memory_delete_session"
        case "GET" | "POST", ["search"]:
            return "memory_search"
        case "GET", ["summary"]:
            return "memory_summary"
        case "GET", ["stats"]:
            return "memory_stats"
    raise Problem(404, "Not found")


def _arguments(call: Call, tool_name: str) -> Arguments:
    if call.method == "POST":
        call.require_at_most(_MAX_BODY_BYTES)
        return call.json()
    match tool_name:
        case "memory_list":
            limit = page_size(call.query.get("limit"), default=DEFAULT_PAGE_SIZE)
            return {"limit": limit, **_from_query(call, "type", "sessionId", "cursor")}
        case "memory_get" | "memory_delete":
            return {"id": call.segments[-1]}
        case "memory_delete_session":
            return {"sessionId": call.segments[-1]}
        case "memory_search":
            return {"query": call.query.get("q", " ")}  # no query finds nothing, and is no error
        case "memory_summary":
            return _from_query(call, "sessionId")
    return {}


def _from_query(call: Call, *names: str) -> Arguments:
    return {name: call.query[name] for name in names if name in call.query}
