"""The journal's tables.

An id is TEXT, or a BLOB if it is not valid Unicode, as a file's name need not be.
"""

VERSION = 3

JOB_TABLES = """
CREATE TABLE jobs (                     -- one for each source and target
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                 -- 'legacy' or 'copy'
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    owner TEXT,                         -- set once a legacy migration may have copied to them
    final_listing BLOB,                 -- digest of the source listing that made it final
    sessions TEXT,                      -- JSON: the patterns that a migration was limited to
    retirement TEXT,                    -- 'begun' or 'done', once the source is to be deleted
    round INTEGER NOT NULL DEFAULT 0,
    started_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    UNIQUE (source, target, kind)
);
CREATE TABLE runs (                     -- one for each execution that got past the refusals
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    kind TEXT NOT NULL,                 -- 'copy', 'sync' or 'undo'
    plan_digest TEXT,                   -- of the saved plan that it carried out, if any
    started_at TEXT NOT NULL,
    ended_at TEXT,                      -- null while it runs, or if it was killed
    outcome TEXT                        -- the outcome, or the code of the error
);
CREATE INDEX runs_by_job ON runs (job);
CREATE TABLE writes (                   -- see `plan.model.Attempt`
    number INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    run INTEGER NOT NULL,
    round INTEGER NOT NULL,
    source_id TEXT,                     -- null when the target's own memory was put back on top
    fingerprint BLOB NOT NULL,
    sent_at REAL NOT NULL,
    outcome TEXT NOT NULL,              -- 'sent', 'pruned', or see `plan.model.WriteOutcome`
    target_id TEXT
);
CREATE INDEX writes_by_job ON writes (job);
CREATE TABLE links (                    -- see `plan.model.Link`
    job INTEGER NOT NULL,
    target_id TEXT NOT NULL,
    version TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    role TEXT NOT NULL,
    written_by_run INTEGER,
    status TEXT NOT NULL,
    can_hide INTEGER NOT NULL,
    round INTEGER NOT NULL,
    position INTEGER,
    left_in_round INTEGER,
    hidden_at TEXT,
    presumed INTEGER NOT NULL,
    origin BLOB,
    PRIMARY KEY (job, target_id)
) WITHOUT ROWID;
"""

ERASURE_TABLES = """
CREATE TABLE erasures (                 -- one for each `store erase` that was confirmed
    id INTEGER PRIMARY KEY,
    request BLOB NOT NULL,              -- a fingerprint of what was asked, to recognise a rerun
    count INTEGER NOT NULL,             -- as the operator confirmed it
    started_at TEXT NOT NULL
);
"""

NEW_IN_VERSION_3 = """
CREATE TABLE agreements (               -- see `plan.agreement`
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL,               -- either of the two that go between the same two stores
    details TEXT NOT NULL               -- JSON: see `journal.rows`
);
CREATE INDEX agreements_by_job ON agreements (job);
CREATE TABLE removed_duplicates (fingerprint BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE embedding_models (         -- the last that memadmin used for each store of vectors
    store TEXT PRIMARY KEY, model TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE erased (                   -- see `model.erased_texts.Reminder`
    fingerprint BLOB,
    whose BLOB,                         -- see `journal.erasures.whose`
    meaning TEXT,
    erasure INTEGER NOT NULL,
    PRIMARY KEY (fingerprint, whose, meaning)
) WITHOUT ROWID;
CREATE TABLE source_texts (             -- lets a copy look a record up in `erased` with no read
    source BLOB,                        -- see `journal.erasures.Texts`. These are all
    record BLOB,                        -- fingerprints, since a name may be what was erased
    version BLOB NOT NULL,
    fingerprints BLOB NOT NULL,         -- one after another
    parent BLOB,
    person BLOB,
    PRIMARY KEY (source, record)
) WITHOUT ROWID;
"""

CREATE = f"""
CREATE TABLE journal (key_check TEXT NOT NULL);
CREATE TABLE sources (                  -- see `plan.model.Item`
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
{JOB_TABLES}
{ERASURE_TABLES}
{NEW_IN_VERSION_3}
"""
