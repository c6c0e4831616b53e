BEGIN TRANSACTION;
CREATE TABLE memories (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace TEXT NOT NULL, profile TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE, type TEXT NOT NULL, summary TEXT NOT NULL, sessionId TEXT,
    createdAt TEXT NOT NULL, updatedAt TEXT NOT NULL,
    topic TEXT, hidden INTEGER NOT NULL DEFAULT 0, written REAL NOT NULL, content TEXT NOT NULL
);
INSERT INTO "memories" VALUES(1,'memory','team','038f78f5-8b0c-4685-bd14-43452cd47577','event','Prefers tea.','s1','2026-12-25T11:43:56.003Z','2026-12-25T11:43:56.003Z',NULL,0,0.0,'Prefers tea.');
INSERT INTO "memories" VALUES(2,'memory','team','641f5a82-6a46-4eab-9322-f49e27cb9012','fact','[fact:city] Lyon',NULL,'2026-12-25T11:43:56.003Z','2026-12-25T11:43:56.003Z','city',0,0.0,'[fact:city] Lyon');
INSERT INTO "memories" VALUES(3,'memory','team','2225450f-c557-43f8-b166-b8d6eeeeece1','fact','[fact:city] Porto',NULL,'2026-12-25T11:43:56.003Z','2026-12-25T11:43:56.003Z','city',0,0.0,'[fact:city] Porto');
INSERT INTO "memories" VALUES(4,'memory','user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5','257dc837-092d-4329-a6cc-2fe30b13f94b','event','Prefers tea.','s1','2026-12-25T11:43:56.582Z','2026-12-25T11:43:56.582Z',NULL,0,1798199036.58245,'Prefers tea.');
INSERT INTO "memories" VALUES(5,'memory','user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5','99a73b70-b459-46ac-ba7c-220220535b15','fact','[fact:city] Porto',NULL,'2026-12-25T11:43:56.586Z','2026-12-25T11:43:56.589Z','city',1,1.79819903658610916142e+09,'[fact:city] Porto');
INSERT INTO "memories" VALUES(6,'memory','user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5','e1f11ea7-1bd9-4b23-93f9-254943c81679','fact','[fact:city] Lyon',NULL,'2026-12-25T11:43:56.589Z','2026-12-25T11:43:56.597Z','city',1,1.79819903658932304379e+09,'[fact:city] Lyon');
INSERT INTO "memories" VALUES(7,'memory','user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5','77b01f57-0c47-4e58-af93-62f7a6a8b51a','fact','[fact:city] Porto',NULL,'2026-12-25T11:43:56.597Z','2026-12-25T11:43:56.606Z','city',1,1.7981990365979864597e+09,'[fact:city] Porto');
INSERT INTO "memories" VALUES(8,'memory','user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5','b4a6c65a-e8b6-42de-bc56-c1e3238e42e8','fact','[fact:city] Lyon',NULL,'2026-12-25T11:43:56.606Z','2026-12-25T11:43:56.606Z','city',0,1.79819903660608458517e+09,'[fact:city] Lyon');
CREATE TABLE profiles (namespace TEXT, name TEXT, createdAt TEXT, PRIMARY KEY (namespace, name));
INSERT INTO "profiles" VALUES('memory','team','2026-12-25T11:43:56.003Z');
INSERT INTO "profiles" VALUES('memory','user-135d3185e5c791b473db1007c950b4fde7a6dda4444e88f5fd84ac2e638f40c5','2026-12-25T11:43:56.582Z');
CREATE TABLE secrets (script TEXT, name TEXT, text TEXT, PRIMARY KEY (script, name));
INSERT INTO "secrets" VALUES('memory-server','MEMORY_API_KEY_REGISTRY','{"version":3,"keys":[{"id":"kept","digest":"sha256:ac5d6731e663d85a9cf7787551d618ee7a04b1e9a9ea7254099ecc584c2c0bf8","userId":"ada","permissions":["read"],"expiresAt":"2099-01-01T00:00:00Z","kind":"pat"},{"id":"revoked","digest":"sha256:f9ab763c6ca9d1b4fd30137a0a8a6073cc75f39d73a777755b87ce65bc716889","userId":"ada","permissions":["read"],"expiresAt":"2099-01-01T00:00:00Z","kind":"pat","disabledAt":"2020-01-01T00:00:00Z"}]}');
CREATE INDEX by_profile ON memories (namespace, profile, position);
CREATE INDEX by_topic ON memories (namespace, profile, topic) WHERE topic IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memories',8);
COMMIT;
PRAGMA user_version = 1;
PRAGMA application_id = 1834181240;
