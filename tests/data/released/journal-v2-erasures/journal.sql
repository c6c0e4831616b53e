BEGIN TRANSACTION;
CREATE TABLE erased (                   -- see `planning.erased_texts`
    fingerprint BLOB PRIMARY KEY,
    erasure INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "erased" VALUES(X'83BF008FF7CBFE37BB35BB821EB225',1);
INSERT INTO "erased" VALUES(X'E4E9BCDCA7340370410390F6FF9436',1);
INSERT INTO "erased" VALUES(X'F949AAEA265A09062526A0CC20A51A',1);
CREATE TABLE erasures (                 -- one for each `store erase` that was confirmed
    id INTEGER PRIMARY KEY,
    request BLOB NOT NULL,              -- a fingerprint of what was asked, to recognise a rerun
    count INTEGER NOT NULL,             -- as the operator confirmed it
    started_at TEXT NOT NULL
);
INSERT INTO "erasures" VALUES(1,X'6975EEE00BC4BF3C499BF73C3B51CF',1,'2026-12-31T13:13:01.853Z');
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
INSERT INTO "jobs" VALUES(1,'copy','archive:/STORES/old.jsonl','memory-tool:/STORES/new',NULL,NULL,NULL,NULL,0,'2026-12-31T13:13:02.120Z','2026-12-31T13:13:02.136Z');
CREATE TABLE journal (key_check TEXT NOT NULL);
INSERT INTO "journal" VALUES('a6dcd33682f3929e76481245dff52e161bdc1cda8e13e46db826e3af8bf48ca7');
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
INSERT INTO "links" VALUES(1,'b.md','',X'A3D552557D51E7E4FF8D73BF0BABAF','copy',1,'active',0,0,NULL,NULL,NULL,0);
CREATE TABLE runs (                     -- one for each execution that got past the refusals
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    kind TEXT NOT NULL,                 -- 'copy', 'sync' or 'undo'
    plan_digest TEXT,                   -- of the saved plan that it carried out, if any
    started_at TEXT NOT NULL,
    ended_at TEXT,                      -- null while it runs, or if it was killed
    outcome TEXT                        -- the outcome, or the code of the error
);
INSERT INTO "runs" VALUES(1,1,'copy',NULL,'2026-12-31T13:13:02.123Z','2026-12-31T13:13:02.136Z','verified');
CREATE TABLE source_texts (             -- lets a copy look a record up in `erased` with no read
    source BLOB,                        -- see `journal.erasures.Texts`. These are all
    record BLOB,                        -- fingerprints, since a name may be what was erased
    version BLOB NOT NULL,
    fingerprints BLOB NOT NULL,         -- one after another
    owner BLOB,
    PRIMARY KEY (source, record)
) WITHOUT ROWID;
INSERT INTO "source_texts" VALUES(X'35D5FF7190F710DC27EA834CACBA00',X'43A41E19A5C628631B23B20BF28C33',X'60CDCFE1E6770876C90F75BA7A96C4',X'A3D552557D51E7E4FF8D73BF0BABAF38135BD2CEF29860129F777FB064D4',NULL);
INSERT INTO "source_texts" VALUES(X'35D5FF7190F710DC27EA834CACBA00',X'9E7014057AC7E4272F6F362747968A',X'9BDC6996BEB54991B93FA6A8916627',X'F949AAEA265A09062526A0CC20A51A83BF008FF7CBFE37BB35BB821EB225',NULL);
CREATE TABLE sources (                  -- see `planning.model.Item`
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
INSERT INTO "sources" VALUES(1,'b.md','29b216f6bd79b63d8ca10f8b44eb9b00',X'A3D552557D51E7E4FF8D73BF0BABAF');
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
INSERT INTO "writes" VALUES(1,1,1,0,'b.md',X'A3D552557D51E7E4FF8D73BF0BABAF',1.79872278212384343145e+09,'stored','b.md');
CREATE INDEX runs_by_job ON runs (job);
CREATE INDEX writes_by_job ON writes (job);
COMMIT;
PRAGMA user_version = 2;
