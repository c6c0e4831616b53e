import json

import pytest

from tests.support.sandbox import account_client

MERGE_PATCH = {"content-type": "application/merge-patch+json"}


@pytest.fixture
def script(sandbox):
    sandbox.database.change_secrets("memory-server", {"KEPT": "1", "OLD": "2"})
    with account_client(sandbox, "/workers/scripts/memory-server") as client:
        yield client


def secret(name, text):
    return {"name": name, "text": text, "type": "secret_text"}


def bulk(script, secrets, headers=MERGE_PATCH):
    return script.patch("/secrets-bulk", json={"secrets": secrets}, headers=headers)


def test_a_bulk_edit_sets_and_deletes_and_leaves_the_rest(sandbox, script):
    reply = bulk(script, {"NEW": secret("NEW", "hunter2"), "OLD": None, "NEVER_SET": None})
    assert reply.json()["result"] == {"NEW": {"name": "NEW", "type": "secret_text"}}
    assert sandbox.database.secrets("memory-server") == {"KEPT": "1", "NEW": "hunter2"}
    assert "hunter2" not in script.get("/secrets").text


@pytest.mark.parametrize(
    ("secrets", "headers", "status", "code"),
    [
        ({"BIG": secret("BIG", "x" * 5121)}, MERGE_PATCH, 400, 10054),
        ({f"S{n}": secret(f"S{n}", "x") for n in range(64)}, MERGE_PATCH, 400, 10055),
        ({"BARE": "text"}, MERGE_PATCH, 400, 10000),
        ({}, {"content-type": "text/plain"}, 415, 10000),
    ],
    ids=["too large", "too many", "malformed", "content type"],
)
def test_a_refused_bulk_edit_changes_nothing(sandbox, script, secrets, headers, status, code):
    reply = bulk(script, {"OLD": None, **secrets}, headers)
    assert (reply.status_code, reply.json()["errors"][0]["code"]) == (status, code)
    assert sandbox.database.secrets("memory-server") == {"KEPT": "1", "OLD": "2"}


def test_a_secret_is_deleted_once(script):
    assert [script.delete("/secrets/OLD").status_code for _ in range(2)] == [200, 404]
    assert script.get("/secrets").json()["result"] == [{"name": "KEPT", "type": "secret_text"}]


def test_an_older_wranglers_bulk_edit_sends_every_binding_in_a_form(sandbox, script):
    kept, _ = script.get("/settings").json()["result"]["bindings"]
    settings = json.dumps({"bindings": [kept, secret("NEW", "café")]}, ensure_ascii=False)
    assert script.patch("/settings", files={"settings": (None, settings)}).status_code == 200
    assert script.patch("/settings", files={"settings": (None, "{")}).status_code == 400
    assert sandbox.database.secrets("memory-server") == {"KEPT": "1", "NEW": "café"}
