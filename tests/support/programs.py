"""The real Mem0 and LangGraph, opened on the store at one of memadmin's addresses."""

import os
from contextlib import contextmanager
from pathlib import Path

_STOP_WORDS = (
    "a an and are at by for from has her his in is it of on that the to was what which with"
)


def without_downloads(folder):
    """Return variables with which fastembed finds a stand-in for Qdrant/bm25 in that folder.

    That model is only lists of stop words. The stand-in has a short English one.
    """
    from fastembed.sparse.bm25 import supported_languages

    model, commit = folder / "models--Qdrant--bm25", "0" * 40
    files = {f"{language}.txt": "" for language in supported_languages}
    files |= {"config.json": "{}", "english.txt": _STOP_WORDS.replace(" ", "\n")}
    paths = {f"snapshots/{commit}/{name}": text for name, text in files.items()}
    for name, text in (paths | {"refs/main": commit}).items():
        (model / name).parent.mkdir(parents=True, exist_ok=True)
        (model / name).write_text(text)
    return {"FASTEMBED_CACHE_PATH": str(folder), "HF_HUB_OFFLINE": "1"}


@contextmanager
def open_mem0(address, url, model, dimensions):
    os.environ["MEM0_TELEMETRY"] = "False"  # Mem0 reads this, and makes its folder, on import
    from mem0 import Memory

    kind, _, place = address.partition("#")[0].partition(":")
    store = {"collection_name": "mem0", "embedding_model_dims": dimensions}
    if kind == "mem0":
        store = {"provider": "qdrant", "config": {**store, "path": place, "on_disk": True}}
    else:
        store = {
            "provider": "pgvector",
            "config": {**store, "connection_string": os.environ[place]},
        }
    endpoint = {"api_key": "unused", "openai_base_url": url}
    memory = Memory.from_config(
        {
            "vector_store": store,
            "embedder": {"provider": "openai", "config": {**endpoint, "model": model}},
            "llm": {"provider": "openai", "config": endpoint},
            "history_db_path": str(Path("history.db").resolve()),
        }
    )
    try:
        yield memory
    finally:
        backend = memory.vector_store
        (backend.client if kind == "mem0" else backend.connection_pool).close()
        if kind != "mem0" and memory._entity_store:
            memory._entity_store.connection_pool.close()


@contextmanager
def open_langgraph(address, embed, dimensions, fields=("$",)):
    from langgraph.store.postgres import PostgresStore
    from langgraph.store.sqlite import SqliteStore

    kind, _, place = address.partition("#")[0].partition(":")
    index = {"dims": dimensions, "embed": lambda texts: [embed(text) for text in texts]}
    if kind == "langgraph":
        opened = SqliteStore.from_conn_string(place, index={**index, "text_fields": list(fields)})
    else:
        index["fields"] = list(fields)
        opened = PostgresStore.from_conn_string(os.environ[place], index=index)
    with opened as store:
        store.setup()
        yield store
