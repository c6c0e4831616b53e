"""The JSON envelope that Cloudflare's API puts around every result and error."""

from collections.abc import Sequence

from memadmin.sandbox.calls import Answer, Problem


def success(result: object, *, status: int = 200, **more: object) -> Answer:
    return Answer(status, {"success": True, "result": result, "errors": [], "messages": [], **more})


def page(entries: Sequence[object], cursor: str | None) -> Answer:
    return success(entries, result_info={"count": len(entries), "cursor": cursor})


def failure(problem: Problem) -> Answer:
    errors = [{"code": problem.code, "message": str(problem)}]
    return Answer(
        problem.status, {"success": False, "result": None, "errors": errors, "messages": []}
    )
