import pytest

from tests.support.sandbox import call_tool
from tests.support.service import TARGET, notes


def said(content, role="user"):
    return {"role": role, "content": content}


def search(worker, query):
    return [
        each["summary"] for each in call_tool(worker, "memory_search", query=query)["candidates"]
    ]


WRONG_ARGUMENTS = [
    ("memory_add", {}, "'content' is a required"),
    ("memory_add", {"content": ""}, "content: must not be empty"),
    ("memory_add", {"content": "é" * 16_384 + "."}, "content: must be at most 32768 bytes"),
    ("memory_add", {"content": "\ud800"}, "content: must be valid Unicode"),
    ("memory_add", {"content": "x", "sessionId": None}, "expected string, received null"),
    ("memory_add", {"content": "x", "sessionId": "😀" * 33}, "sessionId: must be at most 64"),
    ("memory_search", {"query": "é" * 513}, "query: must be at most 1024 bytes"),
    ("memory_search", {"query": "x", "thinkingLevel": "max"}, "one of low, medium, high"),
    ("memory_list", {"type": "note"}, "type: must be one of"),
    ("memory_list", {"limit": 501}, "limit: "),
    ("memory_list", {"limit": True}, "limit: "),
    ("memory_get", {"id": "x" * 513}, "id: must be at most 512"),
    ("memory_delete_session", {"sessionId": ""}, "sessionId: must not be empty"),
    ("memory_ingest", {"messages": []}, "messages: must not be empty"),
    ("memory_ingest", {"messages": [said("x")] * 101}, "at most 100 items"),
    ("memory_ingest", {"messages": [said("x"), said("y", "tool")]}, "messages.1.role: "),
    ("memory_ingest", {"messages": [said("x"), said("é" * 16_385)]}, "32768 bytes"),
    ("memory_ingest", {"messages": [said("x" * 32_768)] * 32 + [said("y")]}, "bytes together"),
]


@pytest.mark.parametrize(("tool", "arguments", "fault"), WRONG_ARGUMENTS, ids=lambda v: str(v)[:24])
def test_a_wrong_argument_is_named_and_nothing_is_stored(owner, service, tool, arguments, fault):
    text = call_tool(owner, tool, **arguments)
    assert text.startswith(f"Input validation error: Invalid arguments for tool {tool}: ")
    assert fault in text
    assert service.contents(TARGET) == []


def test_arguments_at_their_limits_pass_and_unknown_ones_are_ignored(owner):
    given = {"content": "é" * 16_384, "sessionId": "😀" * 32}
    assert call_tool(owner, "memory_add", **given, messages=1).items() >= given.items()
    messages = [said("x" * 32_768)] * 32
    assert call_tool(owner, "memory_ingest", messages=messages) == {"ingested": True}


def test_a_reader_can_change_nothing(reader, service):
    [memory_id] = service.seed(TARGET, [("kept", "s")])
    reader.headers["x-request-id"] = "r1"
    for tool, arguments, permission in [
        ("memory_add", {"content": "x"}, "write"),
        ("memory_ingest", {"messages": [said("x")]}, "write"),
        ("memory_delete", {"id": memory_id}, "delete"),
        ("memory_delete_session", {"sessionId": "s"}, "delete"),
    ]:
        refusal = f"Credential lacks the {permission} permission. Reference: r1"
        assert call_tool(reader, tool, **arguments) == refusal
    assert call_tool(reader, "memory_add").startswith("Input validation error")
    assert service.contents(TARGET) == ["kept"]


def test_another_profile_is_out_of_reach(owner, service):
    [theirs] = service.seed("theirs", [("tea", "s")])
    assert call_tool(owner, "memory_get", id=theirs).startswith("Unable to retrieve memory. Ref")
    assert call_tool(owner, "memory_delete", id=theirs).startswith("Unable to delete memory. Ref")
    assert call_tool(owner, "memory_delete_session", sessionId="s") == {"deleted": True}
    assert search(owner, "tea") == []
    assert service.contents("theirs") == ["tea"]


def test_a_list_is_paged_and_filtered_and_stats_count_one_page(owner, service):
    service.seed(TARGET, ["[fact:city] Oslo", ("in a session", "s"), *notes(499)])
    first = call_tool(owner, "memory_list")
    rest = call_tool(owner, "memory_list", cursor=first["cursor"], limit=500)
    assert (first["count"], rest["count"], rest["cursor"]) == (50, 451, None)
    assert call_tool(owner, "memory_list", type="fact")["memories"] == first["memories"][:1]
    assert call_tool(owner, "memory_list", sessionId="s")["memories"] == first["memories"][1:2]
    stats = {"total": 500, "byType": {"fact": 1, "event": 499}, "truncated": True}
    assert call_tool(owner, "memory_stats") == stats


def test_search_puts_more_and_rarer_words_first(owner, service):
    best, rare, common = "Drinks green tea", "Has a green bicycle", "Buys tea"
    service.seed(TARGET, [rare, best, *[common] * 3, *notes(12)])
    found = call_tool(owner, "memory_search", query="green tea", responseLength="short")
    assert [each["summary"] for each in found["candidates"]] == [best, rare, *[common] * 3]
    scores = [each["score"] for each in found["candidates"]]
    assert 1 == scores[0] > scores[1] > scores[2] > 0
    assert (found["count"], found["answer"]) == (5, best)
    assert len(search(owner, "note")) == 10


TEXTS = ["Not near the CAFÉ", "Prefers tea", "温室の水やり", "Straße", "चाय पसंद है", "चीनी या दूध"]


@pytest.mark.parametrize(
    ("query", "matches"),
    [
        ("cafe", [0]),
        ("cafe\u0301", [0]),
        ("preferred", [1]),
        ("温室", [2]),
        ("STRASSE", [3]),
        ("चाय", [4]),
        ("\u0301", []),
        ("NOT", [0]),
        ("tea NOT prefers", [0, 1]),
        ("NEAR(tea", [0, 1]),
        ('"tea', [1]),
        ("id:tea", [1]),
        ("te*", []),
        ("'; -- ^\0", []),
    ],
)
def test_a_query_is_plain_words(owner, service, query, matches):
    service.seed(TARGET, TEXTS)
    assert sorted(search(owner, query)) == [TEXTS[number] for number in matches]


def test_search_follows_writes_deletions_and_supersession(owner, service):
    [visited] = service.seed(TARGET, ["Visited Oslo"])
    service.remember(TARGET, "[fact:city] Oslo")
    assert len(search(owner, "Oslo Lima")) == 2
    service.remember(TARGET, "[fact:city] Lima")
    service.delete(TARGET, visited)
    assert search(owner, "Oslo Lima") == ["[fact:city] Lima"]


def test_ingest_keeps_what_the_user_said_once(owner, service):
    messages = [said("[fact:city] Oslo"), said("Noted.", "assistant"), said("[fact:city] Lima")]
    call_tool(owner, "memory_ingest", messages=messages, sessionId="s")
    [kept] = service.memories(TARGET)
    assert (kept["content"], kept["sessionId"]) == ("[fact:city] Lima", "s")
    call_tool(owner, "memory_ingest", messages=messages, sessionId="s")
    assert service.memories(TARGET) == [kept]


def test_a_summary_lists_each_type_newest_first(owner, service):
    assert call_tool(owner, "memory_summary") == {"summary": "No memories."}
    service.seed(TARGET, ["Old\n# news", ("New", "s"), "[fact:city] Oslo"])
    whole = "## Facts\n\n- [fact:city] Oslo\n\n## Events\n\n- New\n- Old # news"
    assert call_tool(owner, "memory_summary") == {"summary": whole}
    assert call_tool(owner, "memory_summary", sessionId="s") == {"summary": "## Events\n\n- New"}
