BEGIN TRANSACTION;
CREATE TABLE erased (                   -- see `planning.erased_texts`
    fingerprint BLOB PRIMARY KEY,
    erasure INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "erased" VALUES(X'26997971672BAABC0CAF67510F5A7E',1);
INSERT INTO "erased" VALUES(X'B3F70549237159255D75BC9FCB8F15',1);
INSERT INTO "erased" VALUES(X'B8FD10E6D23AB66E1F1E5C6C31A16B',1);
CREATE TABLE erasures (                 -- one for each `store erase` that was confirmed
    id INTEGER PRIMARY KEY,
    request BLOB NOT NULL,              -- a fingerprint of what was asked, to recognise a rerun
    count INTEGER NOT NULL,             -- as the operator confirmed it
    started_at TEXT NOT NULL
);
INSERT INTO "erasures" VALUES(1,X'6FD0247A30A8C4BD5AF3F088005B94',1,'2026-12-31T12:40:52.303Z');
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
INSERT INTO "jobs" VALUES(1,'copy','memory-tool:/STORES/notes','memedge:/STORES/agent.sqlite',NULL,NULL,NULL,NULL,0,'2026-12-31T12:40:50.617Z','2026-12-31T12:40:50.624Z');
INSERT INTO "jobs" VALUES(2,'copy','memory-tool:/STORES/notes','monok:/STORES/user',NULL,NULL,NULL,NULL,0,'2026-12-31T12:40:50.825Z','2026-12-31T12:40:50.844Z');
INSERT INTO "jobs" VALUES(3,'copy','mcp-memory:/STORES/graph.jsonl','memory-tool:/STORES/of-graph',NULL,NULL,NULL,NULL,0,'2026-12-31T12:40:51.087Z','2026-12-31T12:40:51.104Z');
INSERT INTO "jobs" VALUES(4,'copy','memory-tool:/STORES/notes','monok:/STORES/adopted',NULL,NULL,NULL,NULL,0,'2026-12-31T12:40:51.282Z','2026-12-31T12:40:51.507Z');
INSERT INTO "jobs" VALUES(5,'copy','memory-tool:/STORES/notes','memory-tool:/STORES/merged',NULL,NULL,NULL,NULL,0,'2026-12-31T12:40:51.780Z','2026-12-31T12:40:51.804Z');
INSERT INTO "jobs" VALUES(6,'copy','mcp-memory:/STORES/erased.jsonl','memory-tool:/STORES/of-erased',NULL,NULL,NULL,NULL,0,'2026-12-31T12:40:52.067Z','2026-12-31T12:40:52.091Z');
CREATE TABLE journal (key_check TEXT NOT NULL);
INSERT INTO "journal" VALUES('3b96b0345cd5ab9441746f5b9e96a19664683e396f606f6be276dadd7857bb5c');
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
INSERT INTO "links" VALUES(1,'archival_memory/imported_a-d96b32773fe17003','',X'DEA338CA2C9C075786A4F209D43996','copy',1,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(1,'archival_memory/imported_b-fd45ef4308b9df55','',X'E69A6150693F02C780544F15069437','copy',1,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(2,'files/imported/a-d96b32773fe17003.md','',X'B750D20E08CA2ED35C320F0B0F21CC','copy',2,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(2,'files/imported/b-fd45ef4308b9df55.md','',X'2D47714E0F9FB6F1B247E5D6752C5F','copy',2,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(3,'imported/ines-46dbb11774bb1f30.md','',X'2257C2DC7560C4AE923EA56D759A07','copy',3,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(3,'imported/ines-9fd46e4f8dae15d8.md','',X'F43AC1009B7FADB59F3C2EC6DB5311','copy',3,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(4,'files/imported/a-d96b32773fe17003.md','3:1798720850428999900:1798720851288319914:2269291',X'B750D20E08CA2ED35C320F0B0F21CC','copy',4,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(4,'files/imported/b-fd45ef4308b9df55.md','3:1798720850428999900:1798720851288319914:2269292',X'2D47714E0F9FB6F1B247E5D6752C5F','copy',4,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(5,'a.md','11:1798720851525321179:1798720851525321179:2269307',X'BBADCFCF56F5BA51CB4B42F7F1BCD0','found',NULL,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(5,'b.md','',X'2DCCF4E52C4625A20B76C67D5D1927','copy',6,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(5,'imported/a-d96b32773fe17003.md','',X'FBAB1CF50E9EDA5E3E4FF352A45FE2','copy',6,'active',0,0,NULL,NULL,NULL,0);
INSERT INTO "links" VALUES(6,'imported/other-10a548004f3657fa.md','',X'67224979DF8665408CDAA241F3BB6E','copy',7,'active',0,0,NULL,NULL,NULL,0);
CREATE TABLE runs (                     -- one for each execution that got past the refusals
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    kind TEXT NOT NULL,                 -- 'copy', 'sync' or 'undo'
    plan_digest TEXT,                   -- of the saved plan that it carried out, if any
    started_at TEXT NOT NULL,
    ended_at TEXT,                      -- null while it runs, or if it was killed
    outcome TEXT                        -- the outcome, or the code of the error
);
INSERT INTO "runs" VALUES(1,1,'copy',NULL,'2026-12-31T12:40:50.619Z','2026-12-31T12:40:50.624Z','verified');
INSERT INTO "runs" VALUES(2,2,'copy',NULL,'2026-12-31T12:40:50.828Z','2026-12-31T12:40:50.844Z','verified');
INSERT INTO "runs" VALUES(3,3,'copy',NULL,'2026-12-31T12:40:51.090Z','2026-12-31T12:40:51.104Z','verified');
INSERT INTO "runs" VALUES(4,4,'copy',NULL,'2026-12-31T12:40:51.285Z','2026-12-31T12:40:51.300Z','verified');
INSERT INTO "runs" VALUES(5,4,'sync',NULL,'2026-12-31T12:40:51.506Z','2026-12-31T12:40:51.507Z','verified');
INSERT INTO "runs" VALUES(6,5,'copy',NULL,'2026-12-31T12:40:51.787Z','2026-12-31T12:40:51.804Z','verified');
INSERT INTO "runs" VALUES(7,6,'copy',NULL,'2026-12-31T12:40:52.077Z','2026-12-31T12:40:52.091Z','verified');
CREATE TABLE source_texts (             -- lets a copy look a record up in `erased` with no read
    source BLOB,                        -- see `journal.erasures.Texts`. These are all
    record BLOB,                        -- fingerprints, since a name may be what was erased
    version BLOB NOT NULL,
    fingerprints BLOB NOT NULL,         -- one after another
    owner BLOB,
    PRIMARY KEY (source, record)
) WITHOUT ROWID;
CREATE TABLE sources (                  -- see `planning.model.Item`
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
INSERT INTO "sources" VALUES(1,'a.md','c2336d9b857c3acf96fbb3664a8df6a0',X'DEA338CA2C9C075786A4F209D43996');
INSERT INTO "sources" VALUES(1,'b.md','ba981dbcf54725034516b88fec4bfbf3',X'E69A6150693F02C780544F15069437');
INSERT INTO "sources" VALUES(2,'a.md','94eda882c9ced449a0970da82eb7c20b',X'B750D20E08CA2ED35C320F0B0F21CC');
INSERT INTO "sources" VALUES(2,'b.md','e10a9c574c84dc64626e60b7e2804205',X'2D47714E0F9FB6F1B247E5D6752C5F');
INSERT INTO "sources" VALUES(3,'entity/Ines#1','4977fe47b085caa60d2b1509aeb67f74',X'F43AC1009B7FADB59F3C2EC6DB5311');
INSERT INTO "sources" VALUES(3,'entity/Ines#2','ed3da85cbd669cb15a89d0b64327b5c6',X'2257C2DC7560C4AE923EA56D759A07');
INSERT INTO "sources" VALUES(4,'a.md','94eda882c9ced449a0970da82eb7c20b',X'B750D20E08CA2ED35C320F0B0F21CC');
INSERT INTO "sources" VALUES(4,'b.md','e10a9c574c84dc64626e60b7e2804205',X'2D47714E0F9FB6F1B247E5D6752C5F');
INSERT INTO "sources" VALUES(5,'a.md','11a5df46c5a887941feca1d54fbea8f9',X'FBAB1CF50E9EDA5E3E4FF352A45FE2');
INSERT INTO "sources" VALUES(5,'b.md','3:1798720850429979790:1798720850429979790:2269265',X'2DCCF4E52C4625A20B76C67D5D1927');
INSERT INTO "sources" VALUES(6,'entity/Other#1','5f0fcf3d4823ac3d3b1886ee590ba4ca',X'67224979DF8665408CDAA241F3BB6E');
CREATE TABLE synced (                   -- see `planning.sync.model.Synced`
    job INTEGER NOT NULL,
    origin BLOB NOT NULL,               -- UTF-8
    fingerprint BLOB,
    details TEXT NOT NULL,              -- JSON: the label, the source records and the copies
    PRIMARY KEY (job, origin)
) WITHOUT ROWID;
INSERT INTO "synced" VALUES(4,X'612E6D64',X'B8233BA9995378097F1DAB67498809','["a.md", null, 1798720850.429, [["a.md", "3:1798720850429942495:1798720850429942495:2269264", "6b56b16b57eb9dfb983cca2a36e735"]], [["files/imported/a-d96b32773fe17003.md", "b750d20e08ca2ed35c320f0b0f21cc"]], 5]');
INSERT INTO "synced" VALUES(4,X'622E6D64',X'C89828B117C7553F192FF435D80CB1','["b.md", null, 1798720850.429, [["b.md", "3:1798720850429979790:1798720850429979790:2269265", "2dccf4e52c4625a20b76c67d5d1927"]], [["files/imported/b-fd45ef4308b9df55.md", "2d47714e0f9fb6f1b247e5d6752c5f"]], 5]');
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
INSERT INTO "writes" VALUES(1,1,1,0,'a.md',X'DEA338CA2C9C075786A4F209D43996',1.79872085062154293062e+09,'stored','archival_memory/imported_a-d96b32773fe17003');
INSERT INTO "writes" VALUES(2,1,1,0,'b.md',X'E69A6150693F02C780544F15069437',1.79872085062154293062e+09,'stored','archival_memory/imported_b-fd45ef4308b9df55');
INSERT INTO "writes" VALUES(3,2,2,0,'a.md',X'B750D20E08CA2ED35C320F0B0F21CC',1.7987208508296267986e+09,'stored','files/imported/a-d96b32773fe17003.md');
INSERT INTO "writes" VALUES(4,2,2,0,'b.md',X'2D47714E0F9FB6F1B247E5D6752C5F',1.7987208508296267986e+09,'stored','files/imported/b-fd45ef4308b9df55.md');
INSERT INTO "writes" VALUES(5,3,3,0,'entity/Ines#1',X'F43AC1009B7FADB59F3C2EC6DB5311',1.79872085109076666831e+09,'stored','imported/ines-9fd46e4f8dae15d8.md');
INSERT INTO "writes" VALUES(6,3,3,0,'entity/Ines#2',X'2257C2DC7560C4AE923EA56D759A07',1.79872085109076666831e+09,'stored','imported/ines-46dbb11774bb1f30.md');
INSERT INTO "writes" VALUES(7,4,4,0,'a.md',X'B750D20E08CA2ED35C320F0B0F21CC',1.79872085128815650941e+09,'stored','files/imported/a-d96b32773fe17003.md');
INSERT INTO "writes" VALUES(8,4,4,0,'b.md',X'2D47714E0F9FB6F1B247E5D6752C5F',1.79872085128815650941e+09,'stored','files/imported/b-fd45ef4308b9df55.md');
INSERT INTO "writes" VALUES(9,5,6,0,'a.md',X'FBAB1CF50E9EDA5E3E4FF352A45FE2',1.79872085178952050205e+09,'stored','imported/a-d96b32773fe17003.md');
INSERT INTO "writes" VALUES(10,5,6,0,'b.md',X'2DCCF4E52C4625A20B76C67D5D1927',1.79872085178952050205e+09,'stored','b.md');
INSERT INTO "writes" VALUES(11,6,7,0,'',X'26997971672BAABC0CAF67510F5A7E',1.79872085207803511616e+09,'stored','');
INSERT INTO "writes" VALUES(12,6,7,0,'entity/Other#1',X'67224979DF8665408CDAA241F3BB6E',1.79872085207803511616e+09,'stored','imported/other-10a548004f3657fa.md');
CREATE INDEX runs_by_job ON runs (job);
CREATE INDEX writes_by_job ON writes (job);
COMMIT;
PRAGMA user_version = 2;
PRAGMA application_id = 0;
