import json
import os
import shlex
from pathlib import Path

import httpx
import pytest

from memadmin.sandbox.behaviour import ACCOUNT, TOKEN
from tests.support.commands import finish
from tests.support.registries import PAST, entry, secret_of, text_of
from tests.support.service import TARGET, notes
from tests.support.stores import sample


@pytest.fixture
def api(sandbox):
    base = f"{sandbox.url}/client/v4/accounts/{ACCOUNT}/agent-memory/namespaces/memory/profiles"
    headers = {"authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=base, headers=headers, trust_env=False, verify=False) as client:
        yield client


def ask_worker(sandbox, path, headers, method="GET", **body):
    return httpx.request(
        method, sandbox.url + path, headers=headers, trust_env=False, verify=False, **body
    )


def test_a_listing_is_paged_filtered_and_without_content(api, service):
    service.seed("p", [*notes(2), ("in a session", "s")])
    first = api.get("/p/memories?per_page=2").json()
    rest = api.get("/p/memories", params={"cursor": first["result_info"]["cursor"]}).json()
    assert first["result"][0].keys() == {
        "id",
        "type",
        "summary",
        "sessionId",
        "createdAt",
        "updatedAt",
    }
    assert (len(first["result"]), len(rest["result"]), rest["result_info"]["cursor"]) == (
        2,
        1,
        None,
    )
    assert api.get("/p/memories?session_id=s").json()["result"] == rest["result"]
    assert api.get("/p/memories?per_page=501").status_code == 400


def test_a_fact_hides_the_older_one_for_good(api):
    old, new = (
        api.post("/p/remember", json={"content": f"[fact:city] {c}"}).json()["result"] for c in "AB"
    )
    assert [each["id"] for each in api.get("/p/memories").json()["result"]] == [new["id"]]
    assert api.get(f"/p/memories/{old['id']}").json()["result"]["updatedAt"] == new["createdAt"]
    api.delete(f"/p/memories/{new['id']}")
    assert api.get("/p/memories").json()["result"] == []
    assert api.get(f"/p/memories/{new['id']}").status_code == 500


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"content": "é" * 16_384, "sessionId": None}, 201),
        ({"content": "é" * 16_384 + "."}, 400),
        ({"content": ""}, 400),
        ({"content": "x", "sessionId": "s" * 65}, 400),
    ],
    ids=range(4),
)
def test_limits_on_a_memory(api, body, status):
    assert api.post("/p/remember", json=body).status_code == status


def test_a_breach_blocks_every_call(api, sandbox):
    sandbox.behaviour.rate_limit = (2, 300)
    first, _, *blocked = (api.get("/p/memories") for _ in range(4))
    assert first.headers["ratelimit"] == '"default";r=1;t=1'
    assert [(reply.status_code, reply.headers["retry-after"]) for reply in blocked] == [
        (429, "300")
    ] * 2


PAT, KEY = secret_of("all"), secret_of("reader", "api-key")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"authorization": f"Bearer {PAT}"}, 200),
        ({"authorization": f"ApiKey {KEY}"}, 200),
        ({"x-memory-api-key": KEY}, 200),
        ({"x-memory-api-key": PAT}, 401),
        ({"authorization": f"Bearer {KEY}"}, 401),
        ({"authorization": f"Bearer {PAT}", "x-memory-api-key": KEY}, 401),
        ({"authorization": f"Bearer {PAT}", "x-memory-scope": "team"}, 401),
        ({}, 401),
    ],
)
def test_the_workers_authentication(sandbox, worker, headers, status):
    assert ask_worker(sandbox, "/api/session", headers).status_code == status


@pytest.mark.parametrize(
    "keys", [[entry("all", disabledAt=PAST)], [entry("all"), entry("x", note="")]]
)
def test_a_dead_key_or_one_fault_anywhere_means_401(sandbox, keys):
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text_of(*keys))
    assert (
        ask_worker(sandbox, "/api/session", {"authorization": f"Bearer {PAT}"}).status_code == 401
    )


def test_the_worker_checks_permissions_and_bodies(sandbox, service, worker):
    def post(secret, **body):
        header = (
            {"authorization": f"Bearer {secret}"} if secret == PAT else {"x-memory-api-key": secret}
        )
        return ask_worker(sandbox, "/api/memories", header, "POST", json=body).status_code

    assert post(KEY, content="x") == 403
    assert post(PAT, content="x", sessionId=None) == post(PAT, content="x", type="fact") == 400
    assert post(PAT, content="x") == 201
    assert service.contents(TARGET) == ["x"]


def test_serve_prints_variables_that_seed_and_the_other_commands_use(memadmin, monkeypatch):
    server = memadmin.start("sandbox", "serve", "--fault", "bad-gateway=0.3", "--random-seed", "1")
    try:
        for _ in range(5):
            monkeypatch.setenv(*shlex.split(server.stdout.readline())[1].split("=", 1))
        assert os.environ["CLOUDFLARE_API_BASE_URL"].startswith("http://127.0.0.1:")
        lines = [
            json.dumps({"content": f"a\u2028{n}", "sessionId": "s"}, ensure_ascii=False)
            for n in "12"
        ]
        Path("seeds").write_bytes("\r\n\r\n".join(lines).encode("utf-16"))
        memadmin("sandbox", "seed", "team", "--from", "seeds").expect(0)
        memadmin("sandbox", "seed", "team", "--count", "1").expect(0)
        seen = memadmin("store", "inspect", "agent-memory:memory/team", "--json").expect(0).json
        assert seen["bySession"] == {"s": 2, "(none)": 1}
    finally:
        server.terminate()
    finish(server).expect(0)
    assert not Path(os.environ["MEMADMIN_SANDBOX_DB"]).exists()


def test_a_later_line_of_a_seed_file_is_newer(memadmin, service):
    lines = "\n".join(json.dumps({"content": content}) for content in notes(9))
    memadmin("sandbox", "seed", "team", "--from", "-", stdin=lines).expect(0)
    times = [memory["createdAt"] for memory in service.memories("team")]
    assert times == sorted(set(times))


def test_seeding_creates_the_namespace(memadmin, sandbox):
    memadmin("sandbox", "seed", "team", "--namespace", "new", "--count", 2).expect(0)
    assert "team" in memadmin("profile", "list", "--namespace", "new").expect(0).out


def test_a_bad_seed_file_names_its_line_and_seeds_nothing(memadmin, service):
    result = memadmin(
        "sandbox", "seed", "team", "--from", "-", stdin='{"content":"a"}\n{"text":"b"}'
    )
    assert "line 2" in result.expect(1).err
    assert "is empty" in memadmin("sandbox", "seed", "team", "--from", "-").expect(1).err
    assert service.contents("team") == []


def test_another_programs_database_is_left_alone(memadmin):
    before = sample("memedge.sqlite").read_bytes()
    memadmin("sandbox", "seed", "team", "--count", "1", "--db", "memedge.sqlite").expect(1)
    assert Path("memedge.sqlite").read_bytes() == before
