"""OpenCode Memory's table definition, and the statements that read and write it.

Only two values from an archive ever become part of a statement's text, and both are checked first:
the number of dimensions, and the kind of index.
"""

from collections.abc import Container

_TIME = "timestamptz"
# name: (type, constraints)
COLUMNS = {
    "id": ("bigint", ""),
    "namespace": ("text", "NOT NULL DEFAULT 'global'"),
    "category": ("text", "NOT NULL DEFAULT 'note'"),
    "key": ("text", ""),
    "content": ("text", "NOT NULL"),
    "metadata": ("jsonb", "NOT NULL DEFAULT '{}'"),
    "importance": ("integer", "NOT NULL DEFAULT 0"),
    "confidence": ("double precision", "NOT NULL DEFAULT 1"),
    "created_at": (_TIME, "NOT NULL DEFAULT now()"),
    "updated_at": (_TIME, "NOT NULL DEFAULT now()"),
    "last_accessed_at": (_TIME, ""),
    "access_count": ("integer", "NOT NULL DEFAULT 0"),
    "last_confirmed_at": (_TIME, ""),
    "expires_at": (_TIME, ""),
}
LATER_COLUMNS = ("last_accessed_at", "access_count", "last_confirmed_at")  # an old table lacks them

_DEFINITIONS = {name: " ".join((name, *rule)) for name, rule in COLUMNS.items() if name != "id"}
CREATE = f"""
CREATE TABLE agent_memories (id bigserial PRIMARY KEY, {", ".join(_DEFINITIONS.values())});
CREATE UNIQUE INDEX agent_memories_namespace_category_key_idx
    ON agent_memories (namespace, category, key) WHERE key IS NOT NULL;
CREATE INDEX agent_memories_namespace_category_idx ON agent_memories (namespace, category);
CREATE INDEX agent_memories_updated_at_idx ON agent_memories (updated_at DESC);
CREATE INDEX agent_memories_last_confirmed_at_idx ON agent_memories (last_confirmed_at NULLS FIRST);
CREATE INDEX agent_memories_content_fts_idx
    ON agent_memories USING gin (to_tsvector('simple', content));
CREATE INDEX agent_memories_metadata_idx ON agent_memories USING gin (metadata)
"""
ADD_LATER_COLUMNS = "ALTER TABLE agent_memories " + ", ".join(
    f"ADD COLUMN IF NOT EXISTS {_DEFINITIONS[name]}" for name in LATER_COLUMNS
)

# The server's queries name no schema, so they use the first such table along the search path.
# Only if there is none does the first schema of the path count, since a new table goes there.
_SCHEMA = """coalesce((
    SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = to_regclass('agent_memories')
), current_schema())"""
TABLE_SCHEMA = f"SELECT {_SCHEMA} AS name"
TABLE_COLUMNS = """
SELECT attname, atttypmod FROM pg_attribute
WHERE attrelid = to_regclass('agent_memories') AND attnum > 0 AND NOT attisdropped
"""
OTHER_TABLES = f"""
SELECT array(
    SELECT tablename::text FROM pg_tables
    WHERE schemaname = {_SCHEMA} AND tablename <> 'agent_memories' ORDER BY 1
) AS names
"""
LOCK_ROWS = "SELECT FROM agent_memories WHERE id = ANY(%s) FOR UPDATE"
DELETE_ROWS = "DELETE FROM agent_memories WHERE id = ANY(%s)"
TRY_INDEXING = "SELECT length(to_tsvector('simple', %s::text))"

_SEQUENCE = "pg_get_serial_sequence('agent_memories', 'id')"
_LAST_DRAWN = f"""coalesce((
    SELECT last_value FROM pg_sequences
    WHERE format('%I.%I', schemaname, sequencename) = {_SEQUENCE}
), 0)"""
_LAST_USED = f"greatest({_LAST_DRAWN}, (SELECT max(id) FROM agent_memories))"
LAYOUT = f"""
SELECT {_LAST_USED} AS sequence, (
    SELECT min(split_part(indexname, '_', 4)) FROM pg_indexes
    WHERE schemaname = {_SCHEMA} AND indexname IN (
        'agent_memories_embedding_hnsw_idx', 'agent_memories_embedding_ivfflat_idx'
    )
) AS "embeddingIndex",
CASE WHEN has_sequence_privilege({_SEQUENCE}, 'SELECT') THEN {_SEQUENCE} END AS "readableSequence"
"""
ADVANCE_SEQUENCE = f"""
SELECT setval({_SEQUENCE}, wanted) FROM greatest($1::bigint, {_LAST_USED}) AS wanted
WHERE wanted > {_LAST_DRAWN}
""".replace("%", "%%").replace("$1", "%s")


def last_drawn(sequence: str) -> str:
    """Return a query for the last number that a sequence gave out.

    `sequence` must be quoted as PostgreSQL quotes it. Unlike pg_sequences, this query is also right
    for a sequence that was restarted and not used since.
    """
    return f"SELECT last_value - (NOT is_called)::int AS last FROM {sequence}"


def select(present: Container[str], *, embedding: bool) -> str:
    forms = {_TIME: "to_json({0}) #>> '{{}}' AS {0}", "jsonb": "{0}::text"}
    terms = [forms.get(kind, "{0}").format(n) for n, (kind, _) in COLUMNS.items() if n in present]
    if embedding and "embedding" in present:
        terms.append("embedding::text")
    return f"SELECT {', '.join(terms)} FROM agent_memories"


def insert(*, embedding: bool) -> str:
    """Takes a JSON array of rows. A row keeps its number if that is free."""
    types = {name: kind for name, (kind, _) in COLUMNS.items()}
    types |= {"embedding": "vector"} if embedding else {}
    values = {name: f"new.{name}::{kind}" for name, kind in types.items()}
    values["access_count"] = f"coalesce({values['access_count']}, 0)"
    values["id"] = f"""CASE
        WHEN new.id IS NULL OR (SELECT true FROM agent_memories WHERE id = new.id::bigint)
        THEN nextval({_SEQUENCE}) ELSE new.id::bigint END"""
    return f"""
    INSERT INTO agent_memories ({", ".join(types)})
    SELECT {", ".join(values.values())}
    FROM json_to_recordset(%s::json) AS new({", ".join(f"{name} text" for name in types)})
    ON CONFLICT DO NOTHING RETURNING namespace, category, key
    """


def update(*, embedding: bool) -> str:
    """Takes a JSON array of rows, each with the number of the row that it overwrites.

    The columns that count a row's use stay as they are. The backfill makes a new embedding.
    """
    kept = ("id", "last_accessed_at", "access_count")
    changes = [f"{n} = new.{n}::{kind}" for n, (kind, _) in COLUMNS.items() if n not in kept]
    changes += ["embedding = NULL"] if embedding else []
    return f"""
    UPDATE agent_memories SET {", ".join(changes)}
    FROM json_to_recordset(%s::json) AS new({", ".join(f"{name} text" for name in COLUMNS)})
    WHERE agent_memories.id = new.id::bigint
    """


def add_embeddings(dimensions: int, index: str | None) -> str:
    size = f"({dimensions:d})" if dimensions > 0 else ""
    script = (
        "CREATE EXTENSION IF NOT EXISTS vector;"
        f" ALTER TABLE agent_memories ADD COLUMN embedding vector{size};"
    )
    if index:
        script += (
            f" CREATE INDEX agent_memories_embedding_{index}_idx"
            f" ON agent_memories USING {index} (embedding vector_cosine_ops)"
        )
    return script
