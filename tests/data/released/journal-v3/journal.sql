BEGIN TRANSACTION;
CREATE TABLE agreements (               -- see `plan.agreement`
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL,               -- either of the two that go between the same two stores
    details TEXT NOT NULL               -- JSON: see `journal.rows`
);
INSERT INTO "agreements" VALUES(9,2,'[["boat.md",["boat.md",null,null,null],[["entity/boat.md","9c64f5021ef336addb3b86a02da55a","1cea5fe5536af7683c33ba2ede779b06"]],"ee666712dc253ad40d79a8b00d8654","agreed",true,false,[]],[null,["boat.md",null,1798726615.735,null],[["boat.md","77548b57ef099d330b049699c586b6","7:1798726615735258473:1798726615735258473:2853455"]],"ee666712dc253ad40d79a8b00d8654","agreed",false,false,[]],null,null]');
INSERT INTO "agreements" VALUES(10,2,'[["desk.md",["desk.md",null,null,null],[["entity/desk.md","0d35e0a93c2706d273b2288815f53b","f3cc9fe5f4735a3ca4c6d7b7542b76ca"]],"57ce096cc7a6705eaba038b8b849ef","agreed",true,false,[]],[null,["desk.md",null,1798726615.735,null],[["desk.md","475682c7383d7f08d9e577b173d01f","18:1798726615735285904:1798726615735285904:2853456"]],"57ce096cc7a6705eaba038b8b849ef","agreed",false,false,[]],null,null]');
INSERT INTO "agreements" VALUES(11,2,'[["tea.md",["tea.md",null,null,null],[["entity/tea.md","7b4c2fec70e96bed304b5532ad0fdb","fc27a31326e38a1e6d89a3ce67c84549"]],"2f7b33c60912709301c70a9f7f369c","agreed",true,false,["38e5e844112878ec50bde42825436d"]],[null,["tea.md",null,1798726615.897,null],[["tea.md","c35a80e2ba0f89f27f7909aef6922e","c45e8e25c474f3e45aa4d300fa4d3289"]],"2f7b33c60912709301c70a9f7f369c","agreed",false,false,["abafe1b398603cc013ee064b682879"]],null,null]');
INSERT INTO "agreements" VALUES(13,2,'[["mcp-memory:entity/Noor",["Noor",null,null,null],[["entity/Noor","c9427745fe464f68de58e4d9d2523e","38b0d54f81264a2a6c6bf9decc4aa9bc"]],"046a30d7ee3e9a95f9c108333d4097","agreed",false,false,[]],[null,null,[["person/noor.md","860149d4f6b4fdf94ff279c7e32327",""]],null,"agreed",true,false,[]],["e154d032221f938dc30cf18607c905"],null]');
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
INSERT INTO "erased" VALUES(X'0C9405E2C215E4D3C0BC575A789523',X'0021DB0372F4C783A340DB013E593E','origin',1);
INSERT INTO "erased" VALUES(X'0C9405E2C215E4D3C0BC575A789523',X'6E616D656C657373','origin',1);
INSERT INTO "erased" VALUES(X'33D3C550A8710513690306FC7A53CC',X'0021DB0372F4C783A340DB013E593E','memory',1);
INSERT INTO "erased" VALUES(X'33D3C550A8710513690306FC7A53CC',X'6E616D656C657373','memory',1);
INSERT INTO "erased" VALUES(X'CC21661CCCDF745B04DFF03D2E274B',X'0021DB0372F4C783A340DB013E593E','memory',1);
INSERT INTO "erased" VALUES(X'CC21661CCCDF745B04DFF03D2E274B',X'6E616D656C657373','memory',1);
INSERT INTO "erased" VALUES(X'F461AF70672CF0F08BF5A42BB444F0',X'0021DB0372F4C783A340DB013E593E','memory',1);
INSERT INTO "erased" VALUES(X'F461AF70672CF0F08BF5A42BB444F0',X'6E616D656C657373','memory',1);
CREATE TABLE erasures (                 -- one for each `store erase` that was confirmed
    id INTEGER PRIMARY KEY,
    request BLOB NOT NULL,              -- a fingerprint of what was asked, to recognise a rerun
    count INTEGER NOT NULL,             -- as the operator confirmed it
    started_at TEXT NOT NULL
);
INSERT INTO "erasures" VALUES(1,X'7C66F3526E39E1384DEA43AE90B56B',1,'2026-12-31T14:16:55.977Z');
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
INSERT INTO "jobs" VALUES(1,'copy','memory-tool:/STORES/a','mcp-memory:/STORES/g.jsonl',NULL,NULL,NULL,NULL,0,'2026-12-31T14:16:55.887Z','2026-12-31T14:16:55.914Z');
INSERT INTO "jobs" VALUES(2,'copy','mcp-memory:/STORES/g.jsonl','memory-tool:/STORES/a',NULL,NULL,NULL,NULL,0,'2026-12-31T14:16:55.887Z','2026-12-31T14:16:55.929Z');
CREATE TABLE journal (key_check TEXT NOT NULL);
INSERT INTO "journal" VALUES('b0ba677ba89ded56f4b7392a87263d451eb7c175c35979afe00c90811c14d54b');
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
INSERT INTO "links" VALUES(1,'entity/Noor','',X'C9427745FE464F68DE58E4D9D2523E','found',NULL,'active',0,0,NULL,NULL,NULL,0,NULL);
INSERT INTO "links" VALUES(1,'entity/boat.md','',X'9C64F5021EF336ADDB3B86A02DA55A','copy',2,'active',0,0,NULL,NULL,NULL,0,NULL);
INSERT INTO "links" VALUES(1,'entity/desk.md','',X'0D35E0A93C2706D273B2288815F53B','copy',2,'active',0,0,NULL,NULL,NULL,0,NULL);
INSERT INTO "links" VALUES(1,'entity/tea.md','',X'7B4C2FEC70E96BED304B5532AD0FDB','copy',3,'active',0,0,NULL,NULL,NULL,0,NULL);
INSERT INTO "links" VALUES(2,'boat.md','7:1798726615735258473:1798726615735258473:2853455',X'77548B57EF099D330B049699C586B6','found',NULL,'active',0,0,NULL,NULL,NULL,0,NULL);
INSERT INTO "links" VALUES(2,'desk.md','18:1798726615735285904:1798726615735285904:2853456',X'475682C7383D7F08D9E577B173D01F','found',NULL,'active',0,0,NULL,NULL,NULL,0,NULL);
INSERT INTO "links" VALUES(2,'person/noor.md','',X'860149D4F6B4FDF94FF279C7E32327','copy',4,'active',0,0,NULL,NULL,NULL,0,NULL);
INSERT INTO "links" VALUES(2,'tea.md','',X'C35A80E2BA0F89F27F7909AEF6922E','found',NULL,'active',0,0,NULL,NULL,NULL,0,NULL);
CREATE TABLE removed_duplicates (fingerprint BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE runs (                     -- one for each execution that got past the refusals
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    kind TEXT NOT NULL,                 -- 'copy', 'sync' or 'undo'
    plan_digest TEXT,                   -- of the saved plan that it carried out, if any
    started_at TEXT NOT NULL,
    ended_at TEXT,                      -- null while it runs, or if it was killed
    outcome TEXT                        -- the outcome, or the code of the error
);
INSERT INTO "runs" VALUES(1,2,'sync',NULL,'2026-12-31T14:16:55.890Z','2026-12-31T14:16:55.891Z','verified');
INSERT INTO "runs" VALUES(2,1,'sync',NULL,'2026-12-31T14:16:55.893Z','2026-12-31T14:16:55.895Z','verified');
INSERT INTO "runs" VALUES(3,1,'sync',NULL,'2026-12-31T14:16:55.912Z','2026-12-31T14:16:55.914Z','verified');
INSERT INTO "runs" VALUES(4,2,'sync',NULL,'2026-12-31T14:16:55.916Z','2026-12-31T14:16:55.929Z','verified');
CREATE TABLE source_texts (             -- lets a copy look a record up in `erased` with no read
    source BLOB,                        -- see `journal.erasures.Texts`. These are all
    record BLOB,                        -- fingerprints, since a name may be what was erased
    version BLOB NOT NULL,
    fingerprints BLOB NOT NULL,         -- one after another
    parent BLOB,
    person BLOB,
    PRIMARY KEY (source, record)
) WITHOUT ROWID;
CREATE TABLE sources (                  -- see `plan.model.Item`
    job INTEGER, id TEXT, version TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (job, id)
) WITHOUT ROWID;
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
INSERT INTO "writes" VALUES(1,1,2,0,'boat.md',X'9C64F5021EF336ADDB3B86A02DA55A',1.79872661589425206184e+09,'stored','entity/boat.md');
INSERT INTO "writes" VALUES(2,1,2,0,'desk.md',X'0D35E0A93C2706D273B2288815F53B',1.79872661589425206184e+09,'stored','entity/desk.md');
INSERT INTO "writes" VALUES(3,1,2,0,'tea.md',X'38E5E844112878EC50BDE42825436D',1.79872661589425206184e+09,'stored','entity/tea.md');
INSERT INTO "writes" VALUES(4,1,3,0,'tea.md',X'7B4C2FEC70E96BED304B5532AD0FDB',1.79872661591321730614e+09,'stored','entity/tea.md');
INSERT INTO "writes" VALUES(5,2,4,0,'mcp-memory:entity/Noor',X'860149D4F6B4FDF94FF279C7E32327',1.79872661591718530655e+09,'stored','person/noor.md');
CREATE INDEX runs_by_job ON runs (job);
CREATE INDEX writes_by_job ON writes (job);
CREATE INDEX agreements_by_job ON agreements (job);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('agreements',13);
COMMIT;
PRAGMA user_version = 3;
