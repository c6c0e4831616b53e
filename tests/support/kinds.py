"""Each kind of writable store, with how to get the address of a new, empty one."""

import json

from memadmin.kinds.hermes import limits
from tests.support.registries import entry, secret_of, text_of


def agent_memory(name, fixture):
    fixture("sandbox")
    return f"agent-memory:memory/{name}"


def worker(name, fixture):
    sandbox = fixture("sandbox")
    place = "memory-server", "MEMORY_API_KEY_REGISTRY"
    others = json.loads(sandbox.database.secrets(place[0]).get(place[1], text_of()))["keys"]
    key = entry(name, logicalScope=name, permissions=["read", "write", "delete"])
    sandbox.database.put_secret(*place, text_of(*others, key))
    fixture("monkeypatch").setenv(name, secret_of(name))
    return f"worker:{sandbox.url}#{name}"


def opencode(name, fixture):
    fixture("database")(name)
    return f"opencode:{name}"


def mem0_postgres(name, fixture):
    fixture("vector_database")(name)
    return f"mem0-postgres:{name}#mem0/ines"


def mem0_qdrant(name, fixture):
    return f"mem0-qdrant:{fixture('qdrant').url}#{name}/ines"


def langgraph_postgres(name, fixture):
    fixture("vector_database")(name)
    return f"langgraph-postgres:{name}#memories.ines"


def hermes(name, fixture):
    """With room for the samples of other kinds."""
    fixture("monkeypatch").setattr(limits, "USUAL", dict.fromkeys(limits.USUAL, 1_000_000))
    return f"hermes:{name}"


KINDS = {
    "agent-memory": agent_memory,
    "worker": worker,
    "monok": lambda name, _: f"monok:{name}",
    "memory-tool": lambda name, _: f"memory-tool:{name}",
    "memedge": lambda name, _: f"memedge:{name}.sqlite",
    "opencode": opencode,
    "claude-code": lambda name, _: f"claude-code:{name}",
    "openclaw": lambda name, _: f"openclaw:{name}",
    "hermes": hermes,
    "codex": lambda name, _: f"codex:{name}",
    "mcp-memory": lambda name, _: f"mcp-memory:{name}.jsonl",
    "mem0": lambda name, _: f"mem0:{name}#mem0/ines",
    "mem0-postgres": mem0_postgres,
    "mem0-qdrant": mem0_qdrant,
    "mem0-sqlite": lambda name, _: f"mem0-sqlite:{name}.db#ines",
    "langgraph": lambda name, _: f"langgraph:{name}.db#memories.ines",
    "langgraph-postgres": langgraph_postgres,
    "table": lambda name, _: f"table:{name}.csv",
}
