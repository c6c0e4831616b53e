"""The plain way to copy a profile: one request at a time, and four for each memory.

python baseline.py SOURCE:TARGET...
"""

import os
import sys

import httpx

Pair = tuple[str, str | None]


def read_all(api: httpx.Client, profile: str) -> list[Pair]:
    pairs = []
    query = {"per_page": 100}
    while True:
        page = api.get(f"{profile}/memories", params=query).raise_for_status().json()
        for entry in page["result"]:
            memory = (
                api.get(f"{profile}/memories/{entry['id']}").raise_for_status().json()["result"]
            )
            pairs.append((memory["content"], memory["sessionId"]))
        if not page["result_info"].get("cursor"):
            return pairs
        query["cursor"] = page["result_info"]["cursor"]


def copy(api: httpx.Client, source: str, target: str) -> None:
    wanted = read_all(api, source)
    present = set(read_all(api, target))
    for content, session in dict.fromkeys(wanted):
        if (content, session) not in present:
            body = {"content": content, "sessionId": session}
            api.post(f"{target}/remember", json=body).raise_for_status()
    if read_all(api, source) != wanted or not set(read_all(api, target)) >= set(wanted):
        sys.exit("not verified")


if __name__ == "__main__":
    account = (
        f"{os.environ['CLOUDFLARE_API_BASE_URL']}/accounts/{os.environ['CLOUDFLARE_ACCOUNT_ID']}"
    )
    with httpx.Client(
        base_url=f"{account}/agent-memory/namespaces/memory/profiles",
        headers={"authorization": f"Bearer {os.environ['CLOUDFLARE_API_TOKEN']}"},
        trust_env=False,
    ) as client:
        for argument in sys.argv[1:]:
            copy(client, *argument.split(":"))
