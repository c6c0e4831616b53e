BEGIN TRANSACTION;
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
INSERT INTO "jobs" VALUES(1,'legacy','agent-memory:memory/team (account 5a4db0c55a4db0c55a4db0c55a4db0c5 at http://127.0.0.1:18787/client/v4)','agent-memory:memory/user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5 (account 5a4db0c55a4db0c55a4db0c55a4db0c5 at http://127.0.0.1:18787/client/v4)','ada',X'D28755BD06A463513899BD6CDF63367C488BD2BF819B5FB580B0AD5215205A63','["laptop"]',NULL,2,'2026-12-25T18:02:29.663Z','2026-12-25T18:02:29.789Z');
CREATE TABLE journal (key_check TEXT NOT NULL);
INSERT INTO "journal" VALUES('6f9ac775c438a69d8b90236b65ff317a064d3973e8db97c23a6d3b2f5ce5b6f3');
CREATE TABLE links (                    -- see `planning.model.Link`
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
    PRIMARY KEY (job, target_id)
) WITHOUT ROWID;
INSERT INTO "links" VALUES(1,'7b82cdcf-d2ad-47e9-b963-327b67f01ca7','2026-12-25T18:02:29.771Z',X'3E2B93F626236A7A21F704373DE411','copy',1,'hidden',1,1,NULL,1,'2026-12-25T18:02:29.775Z',0);
INSERT INTO "links" VALUES(1,'855d431b-df9d-409e-b9b1-4ca19c7c7f4e','2026-12-25T18:02:29.775Z',X'CE2F13062728EF6E33CC41F37B3D85','copy',1,'active',1,1,NULL,NULL,NULL,0);
CREATE TABLE runs (                     -- one for each execution that got past the refusals
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    kind TEXT NOT NULL,                 -- 'copy' or 'undo'
    plan_digest TEXT,                   -- of the saved plan that it carried out, if any
    started_at TEXT NOT NULL,
    ended_at TEXT,                      -- null while it runs, or if it was killed
    outcome TEXT                        -- the outcome, or the code of the error
);
INSERT INTO "runs" VALUES(1,1,'copy',NULL,'2026-12-25T18:02:29.759Z','2026-12-25T18:02:29.789Z','accepted-superseded');
CREATE TABLE sources (                  -- see `planning.model.Item`
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
INSERT INTO "sources" VALUES(1,'44aa9360-da47-40a2-8636-96eb57d4ac19','2026-12-25T18:02:28.779Z',X'CE2F13062728EF6E33CC41F37B3D85');
INSERT INTO "sources" VALUES(1,'9cf0c48d-f2af-418c-ab4c-9b3b7ed036f7','2026-12-25T18:02:28.778Z',X'3E2B93F626236A7A21F704373DE411');
CREATE TABLE synced (                   -- see `planning.sync.model.Synced`
    job INTEGER NOT NULL,
    origin BLOB NOT NULL,               -- UTF-8
    fingerprint BLOB,
    details TEXT NOT NULL,              -- JSON: the label, the source records and the copies
    PRIMARY KEY (job, origin)
) WITHOUT ROWID;
CREATE TABLE writes (                   -- see `planning.model.Attempt`
    number INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    run INTEGER NOT NULL,
    round INTEGER NOT NULL,
    source_id TEXT,                     -- null when the target's own memory was put back on top
    fingerprint BLOB NOT NULL,
    sent_at REAL NOT NULL,
    outcome TEXT NOT NULL,              -- 'sent', 'pruned', or see `planning.model.WriteOutcome`
    target_id TEXT
);
INSERT INTO "writes" VALUES(1,1,1,1,'9cf0c48d-f2af-418c-ab4c-9b3b7ed036f7',X'3E2B93F626236A7A21F704373DE411',1.79822174976859879488e+09,'stored','7b82cdcf-d2ad-47e9-b963-327b67f01ca7');
INSERT INTO "writes" VALUES(2,1,1,1,'44aa9360-da47-40a2-8636-96eb57d4ac19',X'CE2F13062728EF6E33CC41F37B3D85',1.79822174977400898931e+09,'stored','855d431b-df9d-409e-b9b1-4ca19c7c7f4e');
CREATE TABLE erasures (                 -- one for each `store erase` that was confirmed
    id INTEGER PRIMARY KEY,
    request BLOB NOT NULL,              -- a fingerprint of what was asked, to recognise a rerun
    count INTEGER NOT NULL,             -- as the operator confirmed it
    started_at TEXT NOT NULL
);
CREATE TABLE erased (                   -- see `planning.erased_texts`
    fingerprint BLOB PRIMARY KEY,
    erasure INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE source_texts (             -- lets a copy look a record up in `erased` with no read
    source BLOB,                        -- see `journal.erasures.Texts`. These are all
    record BLOB,                        -- fingerprints, since a name may be what was erased
    version BLOB NOT NULL,
    fingerprints BLOB NOT NULL,         -- one after another
    owner BLOB,
    PRIMARY KEY (source, record)
) WITHOUT ROWID;
CREATE INDEX runs_by_job ON runs (job);
CREATE INDEX writes_by_job ON writes (job);
COMMIT;
PRAGMA user_version = 2;
