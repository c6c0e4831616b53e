BEGIN TRANSACTION;
CREATE TABLE finished (number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL);
INSERT INTO "finished" VALUES(1,1000.0);
INSERT INTO "finished" VALUES(2,1000.0);
CREATE TABLE summary (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO "summary" VALUES(1,'{"clock": 1000, "date": 2000000000.0, "lastNumber": 2, "inFlight": {"3f6b322b32a841f0a0ac509e39a170e1": [1, 1000]}, "policies": [[4, 60]], "readings": [[1000.0, 2]], "serverCounts": true, "allowed": 2, "blockedUntil": 0}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('finished',2);
COMMIT;
