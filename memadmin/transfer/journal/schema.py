"""The journal's tables, and the upgrade from earlier versions of them.

An id is TEXT, or a BLOB if it is not valid Unicode, as a file's name need not be.
"""

VERSION = 2

_JOB_TABLES = """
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
CREATE INDEX writes_by_job ON writes (job);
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
CREATE TABLE synced (                   -- see `planning.sync.model.Synced`
    job INTEGER NOT NULL,
    origin BLOB NOT NULL,               -- UTF-8
    fingerprint BLOB,
    details TEXT NOT NULL,              -- JSON: the label, the source records and the copies
    PRIMARY KEY (job, origin)
) WITHOUT ROWID;
"""

_ERASURE_TABLES = """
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
"""

CREATE = f"""
CREATE TABLE journal (key_check TEXT NOT NULL);
CREATE TABLE sources (                  -- see `planning.model.Item`
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
{_JOB_TABLES}
{_ERASURE_TABLES}
"""

# Version 1 had no runs and no rounds. Each job gets one run, with the job's own id, and everything
# that it knew goes into round 0. It kept links only for Agent Memory, in `copies`, so the links of
# other targets are made from the writes.
UPGRADE_FROM_1 = f"""
ALTER TABLE jobs RENAME TO old_jobs;
ALTER TABLE writes RENAME TO old_writes;
DROP INDEX writes_by_job;
{_JOB_TABLES}
{_ERASURE_TABLES}
INSERT INTO jobs
SELECT id, kind, source, target, owner, final_basis, NULL, NULL, 0, started_at, updated_at
FROM old_jobs;

INSERT INTO runs
SELECT id, id, 'copy', NULL, started_at, iif(outcome IS NULL, NULL, updated_at), outcome
FROM old_jobs
WHERE outcome IS NOT NULL OR owner IS NOT NULL OR id IN (SELECT job FROM old_writes);

INSERT INTO writes
SELECT number, job, job, iif(unrepaired, 0, -1), source_id, fingerprint, sent_at,
    old_writes.outcome, target_id
FROM old_writes JOIN old_jobs ON old_jobs.id = job;

INSERT INTO links
SELECT job, id, version, fingerprint, role, iif(role = 'found', NULL, job),
    CASE WHEN NOT excused THEN 'active' WHEN ours THEN 'hidden' ELSE 'replaced' END,
    1, 0, NULL, iif(excused, 0, NULL), NULL, 0
FROM (
    SELECT *, CASE
        WHEN ours THEN 'copy'
        WHEN (job, id) IN (
            SELECT job, target_id FROM old_writes WHERE source_id IS NULL AND target_id NOT NULL
        ) THEN 'put-back'
        ELSE 'found' END AS role
    FROM copies
);

CREATE TEMP TABLE local_writes AS
SELECT old_writes.* FROM old_writes JOIN old_jobs ON old_jobs.id = job
WHERE old_writes.outcome = 'stored' AND target NOT LIKE 'agent-memory:%'
    AND target NOT LIKE 'worker:%';
REPLACE INTO links
SELECT job, target_id, '', fingerprint, 'copy', job, 'active', 0, 0, NULL, NULL, NULL, 0
FROM local_writes ORDER BY number;
REPLACE INTO sources SELECT job, source_id, '', fingerprint FROM local_writes ORDER BY number;

DROP TABLE local_writes;
DROP TABLE copies;
DROP TABLE old_writes;
DROP TABLE old_jobs;
"""
