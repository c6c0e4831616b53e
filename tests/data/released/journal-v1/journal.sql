BEGIN TRANSACTION;
CREATE TABLE copies (                   -- what is known of a target that assigns its own ids
    number INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    id TEXT NOT NULL,
    version TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    ours INTEGER NOT NULL,              -- written by this job, so that --prune may delete it
    excused INTEGER NOT NULL DEFAULT 0, -- hidden, and judged to belong so
    UNIQUE (job, id)
);
INSERT INTO "copies" VALUES(1,1,'257dc837-092d-4329-a6cc-2fe30b13f94b','2026-12-25T11:43:56.582Z',X'30CBB52B61FE1457BD875CDD48B437',1,0);
INSERT INTO "copies" VALUES(2,1,'99a73b70-b459-46ac-ba7c-220220535b15','2026-12-25T11:43:56.586Z',X'5A54810BB93380DBDC4BAE425D6602',1,1);
INSERT INTO "copies" VALUES(3,1,'e1f11ea7-1bd9-4b23-93f9-254943c81679','2026-12-25T11:43:56.589Z',X'10B398801FEDF860534D663C4C158F',1,1);
INSERT INTO "copies" VALUES(4,1,'77b01f57-0c47-4e58-af93-62f7a6a8b51a','2026-12-25T11:43:56.597Z',X'5A54810BB93380DBDC4BAE425D6602',1,1);
INSERT INTO "copies" VALUES(5,1,'b4a6c65a-e8b6-42de-bc56-c1e3238e42e8','2026-12-25T11:43:56.606Z',X'10B398801FEDF860534D663C4C158F',1,0);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                 -- 'legacy' or 'copy'
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    owner TEXT,                         -- set once a legacy migration may have copied to them
    outcome TEXT,                       -- of the last run that got past the refusals
    final_basis BLOB,                   -- the source with which a legacy migration was verified
    unrepaired INTEGER NOT NULL DEFAULT 0,  -- has written since supersession was last set right
    verdict_basis BLOB,                 -- the source for which the excused copies were judged
    started_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    UNIQUE (source, target, kind)
);
INSERT INTO "jobs" VALUES(1,'legacy','agent-memory:memory/team (account 5a4db0c55a4db0c55a4db0c55a4db0c5 at http://127.0.0.1:18787/client/v4)','agent-memory:memory/user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5 (account 5a4db0c55a4db0c55a4db0c55a4db0c5 at http://127.0.0.1:18787/client/v4)','ada','accepted-superseded',X'24E9D28BD76DF6310F8D1BB72E6A46088E9F24266B530EBA7687E58570614140',0,X'24E9D28BD76DF6310F8D1BB72E6A46088E9F24266B530EBA7687E58570614140','2026-12-25T11:43:56.516Z','2026-12-25T11:43:56.616Z');
INSERT INTO "jobs" VALUES(2,'copy','monok:/srv/memories/user','memedge:/srv/memories/object.sqlite',NULL,'verified',NULL,1,NULL,'2026-12-25T11:43:59.457Z','2026-12-25T11:43:59.465Z');
INSERT INTO "jobs" VALUES(3,'copy','monok:/srv/memories/user','opencode:127.0.0.1:56637/memories (schema public)',NULL,'verified',NULL,1,NULL,'2026-12-25T11:44:02.522Z','2026-12-25T11:44:02.562Z');
CREATE TABLE journal (key_check TEXT NOT NULL);
INSERT INTO "journal" VALUES('eec6a73a7ab7f4def1d41c4b8a0f3e47be7474abe0d76b83f3bca342cbaa7e20');
CREATE TABLE sources (
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
INSERT INTO "sources" VALUES(1,'038f78f5-8b0c-4685-bd14-43452cd47577','2026-12-25T11:43:56.003Z',X'30CBB52B61FE1457BD875CDD48B437');
INSERT INTO "sources" VALUES(1,'2225450f-c557-43f8-b166-b8d6eeeeece1','2026-12-25T11:43:56.003Z',X'5A54810BB93380DBDC4BAE425D6602');
INSERT INTO "sources" VALUES(1,'641f5a82-6a46-4eab-9322-f49e27cb9012','2026-12-25T11:43:56.003Z',X'10B398801FEDF860534D663C4C158F');
CREATE TABLE writes (
    number INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    source_id TEXT,                     -- null when the target's own memory was put back on top
    fingerprint BLOB NOT NULL,
    sent_at REAL NOT NULL,
    outcome TEXT NOT NULL,
    target_id TEXT
);
INSERT INTO "writes" VALUES(1,1,'038f78f5-8b0c-4685-bd14-43452cd47577',X'30CBB52B61FE1457BD875CDD48B437',1.7981990365799934864e+09,'stored','257dc837-092d-4329-a6cc-2fe30b13f94b');
INSERT INTO "writes" VALUES(2,1,'2225450f-c557-43f8-b166-b8d6eeeeece1',X'5A54810BB93380DBDC4BAE425D6602',1.79819903658442282676e+09,'stored','99a73b70-b459-46ac-ba7c-220220535b15');
INSERT INTO "writes" VALUES(3,1,'641f5a82-6a46-4eab-9322-f49e27cb9012',X'10B398801FEDF860534D663C4C158F',1.79819903658802366253e+09,'stored','e1f11ea7-1bd9-4b23-93f9-254943c81679');
INSERT INTO "writes" VALUES(4,1,'2225450f-c557-43f8-b166-b8d6eeeeece1',X'5A54810BB93380DBDC4BAE425D6602',1.79819903659657287595e+09,'stored','77b01f57-0c47-4e58-af93-62f7a6a8b51a');
INSERT INTO "writes" VALUES(5,1,'641f5a82-6a46-4eab-9322-f49e27cb9012',X'10B398801FEDF860534D663C4C158F',1.79819903660464930532e+09,'stored','b4a6c65a-e8b6-42de-bc56-c1e3238e42e8');
INSERT INTO "writes" VALUES(6,2,'archival_memory/imported_files-tea-3b934e85f52a4192',X'1A0C1A241C3CB7CB5E05AF1D23E060',1.79819903946232271195e+09,'stored','archival_memory/imported_files-tea-3b934e85f52a4192');
INSERT INTO "writes" VALUES(7,3,'["global","imported","files-tea-3b934e85f52a4192"]',X'E537C90ECB95278D281B89DE95CEC3',1.79819904254954338073e+09,'stored','["global","imported","files-tea-3b934e85f52a4192"]');
CREATE INDEX writes_by_job ON writes (job);
COMMIT;
PRAGMA user_version = 1;
PRAGMA application_id = 0;
