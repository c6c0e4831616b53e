"""The sample stores, laid out for a test, and raw ways to see what a store holds."""

import hashlib
import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psycopg

from memadmin.base.halt import Halt
from memadmin.config.network import Network
from memadmin.jobs.opener import Opener
from memadmin.kinds.opencode import sql as opencode_sql
from memadmin.kinds.registry import parse_address
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.model.memory import Memory
from tests.support.commands import DATA
from tests.support.embedder import shared_embedder

SAMPLES = DATA / "samples"
MARKERS = json.loads((SAMPLES / "expected.json").read_text())


def markers_in(text):
    return set(re.findall(r"MK-[a-z]+-[0-9]+", text))


def sample(name):
    """A copy in the working folder."""
    copy = shutil.copytree if (SAMPLES / name).is_dir() else shutil.copy
    return Path(copy(SAMPLES / name, name))


def load_opencode_sample(url):
    rows = (SAMPLES / "opencode-rows.json").read_text(encoding="utf-8")
    with psycopg.connect(url) as db:
        db.execute(opencode_sql.CREATE)
        db.execute(
            "INSERT INTO agent_memories"
            " SELECT * FROM json_populate_recordset(NULL::agent_memories, %s)",
            (rows,),
        )
        db.execute("SELECT setval('agent_memories_id_seq', 20)")


def fill(memadmin, address, texts):
    """Put these memories into a store of any kind."""
    with new_opener(address) as opener:
        store = opener.target(parse_address(address))
        list(store.list())
        store.prepare({})
        list(store.write([placed(store, text) for text in texts]))


def placed(store, text):
    """The record that a file with this text becomes in a store."""
    path = hashlib.sha256(text.encode()).hexdigest()
    [record] = next(store.site.places(Memory(path, path, text, path=path)))
    return record


def new_opener(target=None):
    """With the address of a target that needs vectors, it gets a stub's."""
    network = Network(rate_limit="off")
    if target and isinstance(parse_address(target).kind.format, VectorFormat):
        network = replace(network, embed_url=shared_embedder().url, embed_model="words-64")
    return Opener(network, passphrase=str, notify=print, halt=Halt())


def texts_of(address):
    return sorted(memory.first_text for memory in memories_of(address))


def memories_of(address):
    with new_opener() as opener:
        store = opener.source(parse_address(address))
        records = list(store.read([listed.id for listed in store.list()]))
        site = store.site
        return [memory for each in records for memory in site.memories(each)]


def tree(folder):
    """Every path below a folder, with each file's bytes."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }


def sqlite(path, sql, *values):
    with closing(sqlite3.connect(path)) as db, db:
        db.text_factory = lambda data: data.decode(errors="surrogateescape")
        return db.execute(sql, values).fetchall()


def sqlite_dump(path):
    """Each table's columns, links and rows, and each index's columns."""
    dump = {}
    for kind, name, table in sqlite(path, "SELECT type, name, tbl_name FROM sqlite_master"):
        if kind == "index":
            dump[name] = table, sqlite(path, f"PRAGMA index_xinfo({name})")
        else:
            shape = sqlite(path, f"PRAGMA table_info({name})")
            links = sqlite(path, f"PRAGMA foreign_key_list({name})")
            dump[name] = shape, links, sorted(sqlite(path, f"SELECT * FROM {name}"), key=repr)
    return dump


def postgres(url, sql, *values):
    with psycopg.connect(url) as db:
        cursor = db.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else None


def postgres_dump(url):
    return [
        postgres(url, "SELECT m::text FROM agent_memories m ORDER BY id"),
        postgres(
            url, "SELECT indexdef FROM pg_indexes WHERE tablename = 'agent_memories' ORDER BY 1"
        ),
        postgres(url, "SELECT last_value FROM agent_memories_id_seq"),
    ]
