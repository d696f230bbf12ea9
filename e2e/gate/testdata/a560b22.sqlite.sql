-- What release a560b22 stored, dumped by SQLite. Never edit it.
-- head 17:a742ca51d0d7d19ca99ae5b295efe348a4b826d79199342aea98646668b4ac9c
BEGIN TRANSACTION;
CREATE TABLE agents (name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, config TEXT NOT NULL);
INSERT INTO "agents" VALUES('default','e152f3a130c2d5f84da05936bc533f63577ee16234855ceef523a170cd5d4eee','{"name":"default","mode":"default","timeout":300,"chats":[],"approvers":"requester","quorum":1,"require_requester":false}');
INSERT INTO "agents" VALUES('ci','bf983323e3113b111ee1c332b432d12cac8460c0a8991b9c482dedc2199d7deb','{"name":"ci","mode":"workspace","timeout":600,"chats":[],"approvers":"requester","quorum":1,"owner":"discord:2","require_requester":false}');
CREATE TABLE audit_log (
    seq      INTEGER PRIMARY KEY,
    at       BIGINT NOT NULL,
    event    TEXT NOT NULL,
    severity TEXT NOT NULL,
    request  TEXT NOT NULL,
    agent    TEXT NOT NULL,
    cause    TEXT NOT NULL,
    detail   TEXT NOT NULL,
    hash     TEXT NOT NULL
);
INSERT INTO "audit_log" VALUES(1,1798716130914148,'agent_created','info','','default','','{"reason":"approvers requester, quorum 1, timeout 300s, chats []","mode":"default","actor":"settings"}','85ce02907311e7af6c3751b96fa1a0493bbb2939247a29032ad4932691907811');
INSERT INTO "audit_log" VALUES(2,1798716132365013,'user_created','info','','','','{"actor":"admin-token","person":"telegram:1","role":"admin"}','1e9c5085deb16ce288e9699e36025c40859fd9a8ce4baa1784c72371f60bd3d7');
INSERT INTO "audit_log" VALUES(3,1798716132365013,'role_changed','warn','','','','{"actor":"admin-token","person":"telegram:1","role":"admin"}','ab5ec389cfd054c2f7ab936885a0502773d4c501e5a35d528e6949a91343db99');
INSERT INTO "audit_log" VALUES(4,1798716132385604,'user_created','info','','','','{"actor":"admin-token","person":"discord:2","role":"member"}','f8230ba2f169c809b084a2714cea4dacb3e9267839c0aa4cd786e4495cc7796a');
INSERT INTO "audit_log" VALUES(5,1798716132385604,'role_changed','warn','','','','{"actor":"admin-token","person":"discord:2","role":"member"}','12e33d732c49c2431ba8725a451394c80a598685d6885feb5d6f2b296559796d');
INSERT INTO "audit_log" VALUES(6,1798716132403786,'agent_created','info','','ci','','{"reason":"approvers requester, quorum 1, timeout 600s, chats []","mode":"workspace","actor":"admin-token","person":"discord:2"}','4fe6e1ce991e795713c37d0698639e8c901e1a1b924b747f9ef50f9d50f6d7e9');
INSERT INTO "audit_log" VALUES(7,1798716132421961,'permission_granted','info','06hcqngc8qqa56fx6grs4rcc','default','mode','{"decision":"allow","by":"mode","reason":"Allowed in default mode.","tool":"Read","summary":"naïve 🧝.txt","call":{"tool":"Read","input":{"path":"naïve 🧝.txt"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"},"mode":"default"}','17149e6b070dd8d2619d6031508a3e4c0f64dcb12fca8f66f5a584452f551153');
INSERT INTO "audit_log" VALUES(8,1798716132600420,'firewall_block','critical','06hcqngcyrxtghmjgbh9b78w','default','firewall','{"decision":"deny","by":"firewall","reason":"[firewall] Blocked by rule secret-file: the call reads /home/dev/project/.env, which is a file of secrets. Use a template such as .env.example, or ask the user for the setting that you need.","rule":"secret-file","tool":"Bash","summary":"cat .env","call":{"tool":"Bash","input":{"command":"cat .env"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"},"mode":"default"}','09d66b6355127c5850197523dfd8d24d3f16df5ded1d670c1100d06e9c131753');
INSERT INTO "audit_log" VALUES(9,1798716132735362,'permission_requested','info','06hcqngdfr80yabjym7jtx7y','default','','{"tool":"Bash","summary":"make check","channel":"web"}','a89bf5fdca0a9d405db1acf6c8d83caf373d900733cc3ba46639e9f1f8360d35');
INSERT INTO "audit_log" VALUES(10,1798716132874956,'grant_created','info','06hcqngdfr80yabjym7jtx7y','default','','{"answer":"always","reason":"until 2027-01-30T11:22:12Z","tool":"Bash","summary":"make check","channel":"web","actor":"admin-token","person":"admin-token","grant":"135b4g7awk"}','d211c7290e27f4e331c955075152da647dd491c6a8e07ce87a646b227ff79249');
INSERT INTO "audit_log" VALUES(11,1798716132874956,'permission_granted','info','06hcqngdfr80yabjym7jtx7y','default','human','{"decision":"allow","by":"human","approver":"admin-token","answer":"always","tool":"Bash","summary":"make check","channel":"web","call":{"tool":"Bash","input":{"command":"make check"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"},"mode":"default"}','c4700c22e00487c571e38730c82f140a08da7ffa239ed58a283a9ef4499c1c8f');
INSERT INTO "audit_log" VALUES(12,1798716132894832,'permission_requested','info','06hcqnge3mm3wstydepnbc2y','default','','{"tool":"Bash","summary":"pytest tests/a.py","channel":"web"}','30df2fef73af0e39fb57ebbd882a6a205edaf87d51de97a80d2ef333e775574d');
INSERT INTO "audit_log" VALUES(13,1798716133064084,'grant_created','info','06hcqnge3mm3wstydepnbc2y','default','','{"answer":"pattern","reason":"until 2026-12-31T23:22:13Z","tool":"Bash","summary":"pytest *","channel":"web","actor":"admin-token","person":"admin-token","grant":"etad041qrd"}','c8e5689341f8eb6bfb905fd28ace73899f32018a543e35b14bbbc8ffbb582ade');
INSERT INTO "audit_log" VALUES(14,1798716133064084,'permission_granted','info','06hcqnge3mm3wstydepnbc2y','default','human','{"decision":"allow","by":"human","approver":"admin-token","answer":"pattern","tool":"Bash","summary":"pytest tests/a.py","channel":"web","call":{"tool":"Bash","input":{"command":"pytest tests/a.py"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"},"mode":"default"}','914ecb1e234094a504555a618d4ca02445065175bbf6d7f9d186bd01e9117ac8');
INSERT INTO "audit_log" VALUES(15,1798716133082033,'permission_requested','info','06hcqngev5nt9g82sjremc10','default','','{"tool":"Bash","summary":"npm ci","channel":"web"}','3a22878ca3a5b465b121e522195530c5c3cf3fc58ba08938535520c9ea65f867');
INSERT INTO "audit_log" VALUES(16,1798716133267516,'permission_denied','warn','06hcqngev5nt9g82sjremc10','default','human','{"decision":"deny","by":"human","approver":"admin-token","answer":"deny","tool":"Bash","summary":"npm ci","channel":"web","call":{"tool":"Bash","input":{"command":"npm ci"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"},"mode":"default"}','90704827848f3ce02dcefbf2d5503c77c912195842ff512a1ff7c3ade891823c');
INSERT INTO "audit_log" VALUES(17,1798716133287371,'permission_requested','info','06hcqngfmsmast471qy8mvr7','default','','{"reason":"It deploys or changes live infrastructure.","rule":"deploy","tool":"Bash","summary":"make deploy","channel":"web"}','a742ca51d0d7d19ca99ae5b295efe348a4b826d79199342aea98646668b4ac9c');
CREATE TABLE chat_moves (old_chat TEXT PRIMARY KEY, new_chat TEXT NOT NULL);
CREATE TABLE copies (
    request     TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    number      INTEGER NOT NULL,
    channel     TEXT NOT NULL,
    thread      TEXT NOT NULL,
    message     TEXT NOT NULL DEFAULT '',
    posted_at   BIGINT NOT NULL DEFAULT 0,
    closed_at   BIGINT NOT NULL, -- when its request ended; the largest integer while open
    shown       INTEGER NOT NULL DEFAULT 0,
    due         INTEGER NOT NULL DEFAULT 1, -- 1: it needs posting or redrawing
    failures    INTEGER NOT NULL DEFAULT 0,
    claim_by    TEXT NOT NULL DEFAULT '',
    claim_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (request, number)
);
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2026-12-31 11:22:10');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2026-12-31 11:22:10');
INSERT INTO "goose_db_version" VALUES(3,2,1,'2026-12-31 11:22:10');
CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    channel    TEXT NOT NULL,
    requester  TEXT NOT NULL,
    tool       TEXT NOT NULL,
    session    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    covers     TEXT NOT NULL,
    giver      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO "grants" VALUES('135b4g7awk','always','default','web','','Bash','','f720ad331468ae6be6ff454088ae549974ae30296ed31ce5e9b2794314de7bc2','make check','admin-token',1801308132874956);
INSERT INTO "grants" VALUES('etad041qrd','pattern','default','web','','Bash','s1','','pytest *','admin-token',1798759333064084);
CREATE TABLE head (
    id    INTEGER PRIMARY KEY,
    seq   BIGINT NOT NULL,
    at    BIGINT NOT NULL,
    hash  TEXT NOT NULL,
    epoch BIGINT NOT NULL
);
INSERT INTO "head" VALUES(1,17,1798716133287371,'a742ca51d0d7d19ca99ae5b295efe348a4b826d79199342aea98646668b4ac9c',638816896021850284);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "notes" VALUES('default-token-fixed','yes',9223372036854775807);
CREATE TABLE request_keys (
    hash        TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    request     TEXT NOT NULL,
    expires_at  BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE requests (
    id          TEXT PRIMARY KEY,
    code        TEXT NOT NULL,
    agent       TEXT NOT NULL,
    session     TEXT NOT NULL,
    channel     TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    escalate_at BIGINT NOT NULL, -- 0: never, or done
    ended_at    BIGINT NOT NULL, -- 0: open
    ended_seq   BIGINT NOT NULL, -- the audit row that ended it
    rev         INTEGER NOT NULL,
    outcome     TEXT NOT NULL,
    terms       TEXT NOT NULL,
    body        TEXT NOT NULL
);
INSERT INTO "requests" VALUES('06hcqngdfr80yabjym7jtx7y','4t5a','default','s1','web',1798716132735362,1798716432735362,0,1798716132874956,11,1,'{"decision":"allow","by":"human","approver":"admin-token","answer":"always","grant_until":"2027-01-30T11:22:12.874956Z","at":"2026-12-31T11:22:12.874956Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"f720ad331468ae6be6ff454088ae549974ae30296ed31ce5e9b2794314de7bc2","session":true,"pattern":"make check *"}','{"tool":"Bash","input":{"command":"make check"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"}');
INSERT INTO "requests" VALUES('06hcqnge3mm3wstydepnbc2y','3p4a','default','s1','web',1798716132894832,1798716432894832,0,1798716133064084,14,1,'{"decision":"allow","by":"human","approver":"admin-token","answer":"pattern","grant_until":"2026-12-31T23:22:13.064084Z","at":"2026-12-31T11:22:13.064084Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"5b2dfd3e46716742452235c9f4524d3d5768b7a622dd6603551269953eaa93bc","session":true,"pattern":"pytest *"}','{"tool":"Bash","input":{"command":"pytest tests/a.py"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"}');
INSERT INTO "requests" VALUES('06hcqngev5nt9g82sjremc10','6c8c','default','s1','web',1798716133082033,1798716433082033,0,1798716133267516,16,1,'{"decision":"deny","by":"human","approver":"admin-token","answer":"deny","at":"2026-12-31T11:22:13.267516Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"2fc4752a384d540a640a562b58306ae1e086fedd51d9d7a34ebf0c26b8ec30cf","session":true,"pattern":"npm ci *"}','{"tool":"Bash","input":{"command":"npm ci"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"}');
INSERT INTO "requests" VALUES('06hcqngfmsmast471qy8mvr7','6u7u','default','s1','web',1798716133287371,1798716433287371,0,0,0,0,'','{"mode":"default","panel":{"approvers":"requester","quorum":1},"flag_rule":"deploy","flag":"It deploys or changes live infrastructure."}','{"tool":"Bash","input":{"command":"make deploy"},"workspace":"/home/dev/project","home":"/home/dev","session":"s1"}');
CREATE TABLE roles (person TEXT PRIMARY KEY, role TEXT NOT NULL, mapped INTEGER NOT NULL);
INSERT INTO "roles" VALUES('telegram:1','admin',0);
INSERT INTO "roles" VALUES('discord:2','member',0);
CREATE TABLE switches (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "switches" VALUES('install','7NK2GQWI3I');
INSERT INTO "switches" VALUES('admin_token','5c3dac12081c73ec47965d6393ea1e412cef65beb4ad3e099810a2eea2e5c84a');
CREATE TABLE verdicts (
    agent      TEXT NOT NULL,
    session    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    risk       TEXT NOT NULL,
    reason     TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (agent, session, digest)
);
CREATE TABLE votes (
    request TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    person  TEXT NOT NULL,
    at      BIGINT NOT NULL,
    PRIMARY KEY (request, person)
);
CREATE INDEX audit_by_request ON audit_log (request);
CREATE INDEX audit_by_event ON audit_log (event);
CREATE INDEX audit_by_agent ON audit_log (agent);
CREATE INDEX audit_by_severity ON audit_log (severity) WHERE severity <> 'info';
CREATE INDEX open_by_channel ON requests (channel) WHERE ended_at = 0;
CREATE INDEX open_by_deadline ON requests (expires_at) WHERE ended_at = 0;
CREATE INDEX open_by_session ON requests (agent, session) WHERE ended_at = 0;
CREATE INDEX requests_to_escalate ON requests (escalate_at) WHERE escalate_at > 0;
CREATE INDEX requests_by_code ON requests (code);
CREATE INDEX requests_by_end ON requests (ended_seq);
CREATE INDEX requests_by_end_time ON requests (ended_at) WHERE ended_at > 0;
CREATE INDEX copies_by_message ON copies (channel, message);
CREATE INDEX copies_by_channel ON copies (channel, closed_at);
CREATE INDEX copies_due ON copies (claim_until) WHERE due = 1;
CREATE INDEX grants_by_scope ON grants (agent, session, digest);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',3);
COMMIT;
