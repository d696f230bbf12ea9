-- What release 6078fcc stored under 6078fcc.yaml, dumped by SQLite. Never edit it.
-- head 41:5d4a0ec381524e2b6a128c8dcc1b9b310464242b80debd57c8976394f9c7ee61
-- pay's token elfbot_ixtqdo3o3jid3qhzqn6au3qhcg4xoch3thmucvp4uar7
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2027-01-01 04:45:05');
INSERT INTO goose_db_version VALUES(2,1,1,'2027-01-01 04:45:05');
INSERT INTO goose_db_version VALUES(3,2,1,'2027-01-01 04:45:05');
INSERT INTO goose_db_version VALUES(4,3,1,'2027-01-01 04:45:05');
INSERT INTO goose_db_version VALUES(5,4,1,'2027-01-01 04:45:05');
INSERT INTO goose_db_version VALUES(6,5,1,'2027-01-01 04:45:05');
INSERT INTO goose_db_version VALUES(7,6,1,'2027-01-01 04:45:05');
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
INSERT INTO audit_log VALUES(1,1798778705251857,'agent_created','info','','default','','{"reason":"mode default, timeout 20m, chats telegram:-1001000001004, approvers requester, quorum 1","mode":"default","actor":"settings"}','56fa1c77d30bad941986cd1ced990c3d3077210ee5cfca5c089e09b73c278b48');
INSERT INTO audit_log VALUES(2,1798778705251857,'user_created','info','','','','{"actor":"settings","person":"telegram:6000001001","role":"admin"}','563fb5e4c11afe9338888b3c0b10e3072e6c055296be5e0d324953d6e384946a');
INSERT INTO audit_log VALUES(3,1798778705251857,'role_changed','warn','','','','{"actor":"settings","person":"telegram:6000001001","role":"admin"}','3e82b0415cb7c4862b380c43573011a8dac954b1439025bf624ab460f72ab2e6');
INSERT INTO audit_log VALUES(4,1798778705362884,'user_created','info','','','','{"actor":"admin-token","person":"telegram:6000001002","role":"member"}','e1cc051b680098602b8f6bbae84ea7bf3ecb55b65ca70617ce1218b48ac09c4f');
INSERT INTO audit_log VALUES(5,1798778705362884,'role_changed','warn','','','','{"actor":"admin-token","person":"telegram:6000001002","role":"member"}','2e58ee7deac971ed59ded42ae2156d1223bfadfa7c7ff38de93c482c817b6769');
INSERT INTO audit_log VALUES(6,1798778705419157,'user_created','info','','','','{"actor":"admin-token","person":"telegram:6000001003","role":"admin"}','47ac3c6f4692ed73e8da0609cd26bfdcfe1e698f1de8049608d9b567e9d12e49');
INSERT INTO audit_log VALUES(7,1798778705419157,'role_changed','warn','','','','{"actor":"admin-token","person":"telegram:6000001003","role":"admin"}','5f3c3edd161fadbfdba63d32a2deca7a81350f1af22066ad293e9e31571b7a4b');
INSERT INTO audit_log VALUES(8,1798778705512581,'user_created','info','','','','{"actor":"admin-token","person":"discord:9","role":"guest"}','cc26936256ecf91e66d45471cbecab827e5a081f61fa187417ccdf31d5bfa34b');
INSERT INTO audit_log VALUES(9,1798778705512581,'role_changed','warn','','','','{"actor":"admin-token","person":"discord:9","role":"guest"}','a4ce8ea0f697d004306c8de30726a8f6a79fd44ecf80ad1e2e3cbfb33f736584');
INSERT INTO audit_log VALUES(10,1798778705556779,'agent_created','info','','pay','','{"reason":"mode default, timeout 10m, approvers members, quorum 2","mode":"default","actor":"admin-token"}','5c56773e770e2ed00aeb4c766457baa39afd393191350dd8e45dba67e340b173');
INSERT INTO audit_log VALUES(11,1798778705620420,'agent_created','info','','ci','','{"reason":"mode workspace, timeout 5m, approvers requester, quorum 1, owner telegram:6000001002","mode":"workspace","actor":"admin-token","person":"telegram:6000001002"}','b3ad49bd7a5333ac05672d20f24204e57e9347d0e79b911f4578528c3c1cfefb');
INSERT INTO audit_log VALUES(12,1798778705684720,'agent_paused','warn','','ci','','{"mode":"workspace","actor":"admin-token","person":"telegram:6000001002"}','0843627adfe8d8b666587e359b36b613025fb69dd5110870a8ad0996d69473f0');
INSERT INTO audit_log VALUES(13,1798778705707524,'permission_granted','info','06hcz46q5a4nf0bsehrx13ec','default','rule','{"decision":"allow","by":"rule","reason":"Allowed by the rule Bash(go vet *).","rule":"Bash(go vet *)","tool":"Bash","summary":"go vet ./...","session":"s1","call":{"tool":"Bash","input":{"command":"go vet ./..."},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default"}','5f8d03e993a4f12559ca54d71ce781224aa54c9b773005638594185b41df13e2');
INSERT INTO audit_log VALUES(14,1798778705718482,'firewall_block','critical','06hcz46q6svtxsfs32dvxv84','default','firewall','{"decision":"deny","by":"firewall","reason":"[firewall] Blocked by rule secret-file: the call reads /home/dev/shop/.env, which is a file of secrets. Use a template such as .env.example, or ask the user for the setting that you need.","rule":"secret-file","tool":"Bash","summary":"cat .env","session":"s1","call":{"tool":"Bash","input":{"command":"cat .env"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default"}','9ab62773410af45e900ee989735a31abe82d426e0442a5b2ba7681d48d64b753');
INSERT INTO audit_log VALUES(15,1798778705725324,'permission_denied','warn','06hcz46q7ghxqwaj0b8mjyp3','default','rule','{"decision":"deny","by":"rule","reason":"Refused by the deny rule Bash(terraform apply *). Do without it, or ask an elfbot admin.","rule":"Bash(terraform apply *)","tool":"Bash","summary":"terraform apply","session":"s1","call":{"tool":"Bash","input":{"command":"terraform apply"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default"}','6f1dbb57df24ba4dedbccac2698f7a6095d0bc57cacf312134c8ce62f14fdf0a');
INSERT INTO audit_log VALUES(16,1798778705740582,'permission_requested','info','06hcz46q80e2vcmbra63v6kj','default','','{"tool":"Bash","summary":"make check","channel":"telegram:-1001000001004","session":"s1","code":"6a3n","why":"mode","mode":"default"}','a0ab9047c8c4baa9f3a6536bc4b6b71a9d05e95749ba53751106723b5518509c');
INSERT INTO audit_log VALUES(17,1798778705775464,'grant_created','info','06hcz46q80e2vcmbra63v6kj','default','','{"answer":"always","reason":"until 2027-01-31T04:45:05Z","tool":"Bash","summary":"make check (in /home/dev/shop)","channel":"telegram:-1001000001004","actor":"telegram:6000001001","person":"telegram:6000001001","grant":"3wzazawhp0"}','a9be8c6f3dfe8d75e0352bfeb47b325aa53dd2b43fd5c2504bef4cfb3be3970c');
INSERT INTO audit_log VALUES(18,1798778705775464,'permission_granted','info','06hcz46q80e2vcmbra63v6kj','default','human','{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"always","tool":"Bash","summary":"make check","channel":"telegram:-1001000001004","session":"s1","code":"6a3n","call":{"tool":"Bash","input":{"command":"make check"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default"}','4ae4ee4a84c64cd0e0fa391be0be640f33a40dfe8535973baa311622bcc436b2');
INSERT INTO audit_log VALUES(19,1798778705791197,'permission_granted','info','06hcz46qft13c9d0pjmk376b','default','grant','{"decision":"allow","by":"grant","approver":"telegram:6000001001","reason":"Covered by grant 3wzazawhp0 (always) from telegram:6000001001.","tool":"Bash","summary":"make check","channel":"telegram:-1001000001004","session":"s1","call":{"tool":"Bash","input":{"command":"make check"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default","grant":"3wzazawhp0"}','f115838ca6ef6fc7290fb53bf007b7bf91622717073f208d6798e21b6adaf5f1');
INSERT INTO audit_log VALUES(20,1798778705814088,'permission_requested','info','06hcz46qhhgr6137gjnzx27f','default','','{"tool":"Bash","summary":"pytest -q","channel":"telegram:-1001000001004","session":"s1","code":"7j2j","why":"mode","mode":"default"}','6d310528079d9c6f0fd03aad7b62f6081a6f5da528a153d3616acd3b16003087');
INSERT INTO audit_log VALUES(21,1798778705840269,'grant_created','info','06hcz46qhhgr6137gjnzx27f','default','','{"answer":"pattern","reason":"until 2027-01-31T04:45:05Z","tool":"Bash","summary":"pytest *","channel":"telegram:-1001000001004","actor":"telegram:6000001001","person":"telegram:6000001001","grant":"06hnw4ncy0"}','502f37809b96e2b004b8708e76ac81234394d1c0af088540c47d371fd0820bd2');
INSERT INTO audit_log VALUES(22,1798778705840269,'permission_granted','info','06hcz46qhhgr6137gjnzx27f','default','human','{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"pattern","tool":"Bash","summary":"pytest -q","channel":"telegram:-1001000001004","session":"s1","code":"7j2j","call":{"tool":"Bash","input":{"command":"pytest -q"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default"}','759b64ab418c9b3de1ba829d6b4c9685372e9f57a6bfeffa10047bf81ce785b1');
INSERT INTO audit_log VALUES(23,1798778705879133,'permission_requested','info','06hcz46qrdvb5p4tgh5m4twa','default','','{"tool":"Write","summary":"naïve 🧝.txt","channel":"telegram:-1001000001004","session":"s1","code":"5x4q","why":"mode","mode":"default"}','983be94ab206d861309809fba89f33d09bc860fac9c67343ae56e45e8ba94d62');
INSERT INTO audit_log VALUES(24,1798778705894706,'grant_created','info','06hcz46qrdvb5p4tgh5m4twa','default','','{"answer":"session","reason":"until 2027-01-01T16:45:05Z","tool":"Write","channel":"telegram:-1001000001004","session":"s1","actor":"telegram:6000001001","person":"telegram:6000001001","grant":"z1zhmrxywn"}','7642fdc81320e6eb853d6356b86931e42b13f45c4e100c63e2d663819c970ae3');
INSERT INTO audit_log VALUES(25,1798778705894706,'permission_granted','info','06hcz46qrdvb5p4tgh5m4twa','default','human','{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"session","tool":"Write","summary":"naïve 🧝.txt","channel":"telegram:-1001000001004","session":"s1","code":"5x4q","call":{"tool":"Write","input":{"content":"a","path":"naïve 🧝.txt"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default"}','048730da302582266599555a23a1802716255d791c9ddd4f582e50c92d8ba472');
INSERT INTO audit_log VALUES(26,1798778705909332,'permission_requested','info','06hcz46qyk6tpqh1ac1aregt','default','','{"reason":"It overwrites or deletes history in a remote repository.","rule":"destroy-history","tool":"Bash","summary":"git push --force","channel":"telegram:-1001000001004","session":"s1","code":"2p4k","why":"firewall","mode":"default"}','1bc117245542ea373eb669ea6cec138c165ba1465d1e6aeb878d8b1f932b5141');
INSERT INTO audit_log VALUES(27,1798778705926878,'permission_denied','warn','06hcz46qyk6tpqh1ac1aregt','default','human','{"decision":"deny","by":"human","approver":"telegram:6000001001","answer":"deny","rule":"destroy-history","tool":"Bash","summary":"git push --force","channel":"telegram:-1001000001004","session":"s1","code":"2p4k","call":{"tool":"Bash","input":{"command":"git push --force"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"},"mode":"default"}','59bee5fd6e71f7be3055167aa2a8e5745cfd48ebb3e09c30fded4044bd21f5b6');
INSERT INTO audit_log VALUES(28,1798778705942437,'permission_requested','info','06hcz46r2n9bnm3cwzk3ct4x','default','','{"tool":"Question","summary":"Which database?","channel":"telegram:-1001000001004","session":"s1","code":"9e9a","why":"mode","mode":"default"}','5dbd8ac1f257e0f2365c32e7f4e3d117fdc29712086d1858ee13cf76022990ae');
INSERT INTO audit_log VALUES(29,1798778705959720,'permission_granted','info','06hcz46r2n9bnm3cwzk3ct4x','default','human','{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"allow","reason":"Postgres","tool":"Question","summary":"Which database?","channel":"telegram:-1001000001004","session":"s1","code":"9e9a","call":{"tool":"Question","input":{"options":["SQLite","Postgres"],"question":"Which database?"},"session":"s1"},"mode":"default"}','ff6fb4ef09e99731e5309a44c29d8ac9313e96d9e8cd532382514f51497de5d5');
INSERT INTO audit_log VALUES(30,1798778705976544,'permission_requested','info','06hcz46r6g111x2h2pry76zz','default','','{"tool":"Bash","summary":"make slow","channel":"telegram:-1001000001004","session":"s1","code":"9e2u","why":"mode","mode":"default"}','684e4ea8e8243e946b332e9f4c77e08d7ab4f2491232368e03962d48ddd8f580');
INSERT INTO audit_log VALUES(31,1798778706979741,'permission_timeout','warn','06hcz46r6g111x2h2pry76zz','default','timeout','{"decision":"deny","by":"timeout","reason":"Nobody answered within 1s. Go on with other work if you can; you may ask again later.","tool":"Bash","summary":"make slow","channel":"telegram:-1001000001004","session":"s1","code":"9e2u","call":{"tool":"Bash","input":{"command":"make slow"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1","timeout":1},"mode":"default"}','64a14929155c0fbe2f75a7367de77fc6c15be768c73f7bdd24fa75da2649be25');
INSERT INTO audit_log VALUES(32,1798778706992652,'permission_requested','info','06hcz46w625zb8syswh3bjj4','pay','','{"tool":"refund","summary":"{\"order\":\"1\"}","channel":"telegram:-1001000001004","code":"2c8v","why":"mode","mode":"default"}','4fcae757b7ce6bec439bf9ff8d7b50ac60e0504781d38d32e39061b19397b759');
INSERT INTO audit_log VALUES(33,1798778707008308,'vote_cast','info','06hcz46w625zb8syswh3bjj4','pay','','{"approver":"telegram:6000001002","reason":"2 must agree","tool":"refund","summary":"{\"order\":\"1\"}","channel":"telegram:-1001000001004","code":"2c8v"}','147a8bb8908041dbddb7c3729d35920e0a1be2d3e012f193b101f5b31f225064');
INSERT INTO audit_log VALUES(34,1798778708010092,'vote_cast','info','06hcz46w625zb8syswh3bjj4','pay','','{"approver":"telegram:6000001003","reason":"2 must agree","tool":"refund","summary":"{\"order\":\"1\"}","channel":"telegram:-1001000001004","code":"2c8v"}','c4c648b88a4e085937724fb63fb4cd75bd5edaad31d0b0e39d17d54e4acc624e');
INSERT INTO audit_log VALUES(35,1798778708010092,'permission_granted','info','06hcz46w625zb8syswh3bjj4','pay','human','{"decision":"allow","by":"human","approver":"telegram:6000001003","answer":"allow","tool":"refund","summary":"{\"order\":\"1\"}","channel":"telegram:-1001000001004","code":"2c8v","call":{"tool":"refund","input":{"order":"1"},"workspace":"/home/dev/project","home":"/home/dev"},"mode":"default"}','1c7b542f8c119564bb0d8da27eb91ae1737c8058c8343f5d94cce4cf2b65f9e5');
INSERT INTO audit_log VALUES(36,1798778708021313,'permission_requested','info','06hcz4706p9vxrdpfc1b8y15','pay','','{"tool":"refund","summary":"{\"order\":\"2\"}","channel":"telegram:-1001000001004","code":"5f8v","why":"mode","mode":"default"}','bb6758560e0f13bc6045b62563d859fb50ecc956e97d415e40c0991f61bf239a');
INSERT INTO audit_log VALUES(37,1798778708035746,'vote_cast','info','06hcz4706p9vxrdpfc1b8y15','pay','','{"approver":"telegram:6000001002","reason":"2 must agree","tool":"refund","summary":"{\"order\":\"2\"}","channel":"telegram:-1001000001004","code":"5f8v"}','a73e0c08413190cbab3e12405566d6d40f28191636ed4aa8c2e7000b55b3cfc8');
INSERT INTO audit_log VALUES(38,1798778708037362,'permission_requested','info','06hcz470824rk2z4q0a2qheq','default','','{"tool":"Bash","summary":"make docs","channel":"telegram:-1001000001004","session":"s1","code":"8x4g","why":"mode","mode":"default"}','002fd4edc6bc0ecd6654e73149b604618e5755d9f2e93e1af247c1623dfd8f38');
INSERT INTO audit_log VALUES(39,1798778708066053,'away_started','info','','','','{"reason":"until 2027-01-01T12:45:08Z","actor":"telegram:6000001001"}','97421177a7278336cc221c8d21c83aa7650a9b0d3199d3831e8094af7be1dfda');
INSERT INTO audit_log VALUES(40,1798778708086667,'notice_sent','info','06hcz470es6ebnq3372czrdm','default','','{"tool":"Notice","summary":"Halfway there.","channel":"telegram:-1001000001004","session":"s1","call":{"tool":"Notice","input":{"text":"Halfway there."},"session":"s1"}}','3588108377bce904221749e4ef62c4ef6728380acee38fd67e9e09131f61e9d1');
INSERT INTO audit_log VALUES(41,1798778708098003,'notice_sent','info','06hcz470g3rabne215pzf9y8','default','','{"tool":"Notice","summary":"All done.","channel":"telegram:-1001000001004","session":"s1","notice":"closing","call":{"tool":"Notice","input":{"blocked":["Bash: cat .env (secret-file)","Bash: terraform apply (Bash(terraform apply *))"],"text":"All done."},"session":"s1"}}','5d4a0ec381524e2b6a128c8dcc1b9b310464242b80debd57c8976394f9c7ee61');
CREATE TABLE request_keys (
    hash        TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    request     TEXT NOT NULL,
    expires_at  BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE head (
    id    INTEGER PRIMARY KEY,
    seq   BIGINT NOT NULL,
    at    BIGINT NOT NULL,
    hash  TEXT NOT NULL,
    epoch BIGINT NOT NULL
);
INSERT INTO head VALUES(1,41,1798778708098003,'5d4a0ec381524e2b6a128c8dcc1b9b310464242b80debd57c8976394f9c7ee61',670277219067305535);
CREATE TABLE switches (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO switches VALUES('install','IQTBG2SWK7');
INSERT INTO switches VALUES('admin_token','5c3dac12081c73ec47965d6393ea1e412cef65beb4ad3e099810a2eea2e5c84a');
INSERT INTO switches VALUES('away telegram:6000001001','2027-01-01T12:45:08.066053Z');
CREATE TABLE roles (person TEXT PRIMARY KEY, role TEXT NOT NULL, mapped INTEGER NOT NULL);
INSERT INTO roles VALUES('telegram:6000001001','admin',0);
INSERT INTO roles VALUES('telegram:6000001002','member',0);
INSERT INTO roles VALUES('telegram:6000001003','admin',0);
INSERT INTO roles VALUES('discord:9','guest',0);
CREATE TABLE agents (name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, config TEXT NOT NULL, webhook_secret TEXT NOT NULL DEFAULT '');
INSERT INTO agents VALUES('default','e152f3a130c2d5f84da05936bc533f63577ee16234855ceef523a170cd5d4eee','{"name":"default","mode":"default","timeout":1200,"chats":["telegram:-1001000001004"],"approvers":"requester","quorum":1,"require_requester":false,"paused":false}','');
INSERT INTO agents VALUES('pay','49963e07223e6a2ac6ffc178798f421d3f40e90a0bdd4e0471e8c624f415b472','{"name":"pay","mode":"default","timeout":600,"chats":[],"approvers":"members","quorum":2,"require_requester":false,"paused":false}','');
INSERT INTO agents VALUES('ci','21c5085896222ac9b44834cdb5d4b2c948c84ac769de2a6eec51f8af668de0a5','{"name":"ci","mode":"workspace","timeout":300,"chats":[],"approvers":"requester","quorum":1,"owner":"telegram:6000001002","require_requester":false,"paused":true}','');
CREATE TABLE chat_moves (old_chat TEXT PRIMARY KEY, new_chat TEXT NOT NULL);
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
INSERT INTO requests VALUES('06hcz46q80e2vcmbra63v6kj','6a3n','default','s1','telegram:-1001000001004',1798778705740582,1798779905740582,0,1798778705775464,18,1,'{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"always","grant_until":"2027-01-31T04:45:05.775464Z","at":"2027-01-01T04:45:05.775464Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"93d3b2f72c58501c78f94186f671a649e4782fec34c86d9842a3c1bffa8dfd9e","session":true,"pattern":"make check *","project":"/home/dev/shop","exact":"873d1f1198b3335c30b05dcb36b159fdb4b0c28652562d0062bef543a7398bb5","agent_key":"OS0LRmpE8EGWh02o/qqPXRskF6Cdom4+rfytEF+uRhE="}','{"tool":"Bash","input":{},"session":"s1"}');
INSERT INTO requests VALUES('06hcz46qhhgr6137gjnzx27f','7j2j','default','s1','telegram:-1001000001004',1798778705814088,1798779905814088,0,1798778705840269,22,1,'{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"pattern","grant_until":"2027-01-31T04:45:05.840269Z","at":"2027-01-01T04:45:05.840269Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"aeb184345462ef92a3df4309ad1761038f9526b3706548d96fc7583f082d5d57","session":true,"pattern":"pytest *","project":"/home/dev/shop","exact":"4dff3e2e30692ad2c6f9c3323ee4dff1ccb323dd1644ec37700da97f952acfcc","agent_key":"OS0LRmpE8EGWh02o/qqPXRskF6Cdom4+rfytEF+uRhE="}','{"tool":"Bash","input":{},"session":"s1"}');
INSERT INTO requests VALUES('06hcz46qrdvb5p4tgh5m4twa','5x4q','default','s1','telegram:-1001000001004',1798778705879133,1798779905879133,0,1798778705894706,25,1,'{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"session","grant_until":"2027-01-01T16:45:05.894706Z","at":"2027-01-01T04:45:05.894706Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"78e489071fe668b0ff2fac0107417dd49be8375d45e3ac3cfa45e39f78740bf6","session":true,"exact":"f6460369e0563874e46adb2c9072e004cf85407a189e8ddf86467a26a3ffe284","agent_key":"OS0LRmpE8EGWh02o/qqPXRskF6Cdom4+rfytEF+uRhE="}','{"tool":"Write","input":{},"session":"s1"}');
INSERT INTO requests VALUES('06hcz46qyk6tpqh1ac1aregt','2p4k','default','s1','telegram:-1001000001004',1798778705909332,1798779905909332,0,1798778705926878,27,1,'{"decision":"deny","by":"human","approver":"telegram:6000001001","answer":"deny","at":"2027-01-01T04:45:05.926878Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"flag_rule":"destroy-history","flag":"It overwrites or deletes history in a remote repository.","exact":"110023b2ee9dd7305212dd2ef42bfa123f9ea657ef6a113d42ea889d0646d992","agent_key":"OS0LRmpE8EGWh02o/qqPXRskF6Cdom4+rfytEF+uRhE="}','{"tool":"Bash","input":{},"session":"s1"}');
INSERT INTO requests VALUES('06hcz46r2n9bnm3cwzk3ct4x','9e9a','default','s1','telegram:-1001000001004',1798778705942437,1798779905942437,0,1798778705959720,29,1,'{"decision":"allow","by":"human","approver":"telegram:6000001001","answer":"allow","reason":"Postgres","at":"2027-01-01T04:45:05.95972Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"question":true,"agent_key":"OS0LRmpE8EGWh02o/qqPXRskF6Cdom4+rfytEF+uRhE="}','{"tool":"Question","input":{},"session":"s1"}');
INSERT INTO requests VALUES('06hcz46r6g111x2h2pry76zz','9e2u','default','s1','telegram:-1001000001004',1798778705976544,1798778706976544,0,1798778706979741,31,1,'{"decision":"deny","by":"timeout","reason":"Nobody answered within 1s. Go on with other work if you can; you may ask again later.","at":"2027-01-01T04:45:06.979741Z"}','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"93c4d1824d588b5f9b63e38ffdce7c149035eadbc268ec8c4c134ffdb4824fcf","session":true,"pattern":"make slow *","project":"/home/dev/shop","exact":"4e5a9ad9d209ed818a7887f14838733583e95f63b8a00b0caac45559f86c8f2b","agent_key":"OS0LRmpE8EGWh02o/qqPXRskF6Cdom4+rfytEF+uRhE="}','{"tool":"Bash","input":{},"session":"s1"}');
INSERT INTO requests VALUES('06hcz46w625zb8syswh3bjj4','2c8v','pay','','telegram:-1001000001004',1798778706992652,1798779306992652,0,1798778708010092,35,3,'{"decision":"allow","by":"human","approver":"telegram:6000001003","answer":"allow","at":"2027-01-01T04:45:08.010092Z"}','{"mode":"default","panel":{"approvers":"members","quorum":2},"agent_key":"arpJXTioLmRRaEqUWUnxIcPhWrbhUxC3XL/8P9w4SRE="}','{"tool":"refund","input":{}}');
INSERT INTO requests VALUES('06hcz4706p9vxrdpfc1b8y15','5f8v','pay','','telegram:-1001000001004',1798778708021313,1798807508066053,0,0,0,2,'','{"mode":"default","panel":{"approvers":"members","quorum":2},"agent_key":"arpJXTioLmRRaEqUWUnxIcPhWrbhUxC3XL/8P9w4SRE="}','{"tool":"refund","input":{"order":"2"},"workspace":"/home/dev/project","home":"/home/dev"}');
INSERT INTO requests VALUES('06hcz470824rk2z4q0a2qheq','8x4g','default','s1','telegram:-1001000001004',1798778708037362,1798807508066053,0,0,0,1,'','{"mode":"default","panel":{"approvers":"requester","quorum":1},"digest":"4fdaf7b938fd354b1f8c29e1e135018a2dbfa64b57ae9088f651394a84e2babd","session":true,"pattern":"make docs *","project":"/home/dev/shop","exact":"28acfe2bf1134fbabbd326a51e73df0cc940c6a1353d65c233d192f9273a8f4a","agent_key":"OS0LRmpE8EGWh02o/qqPXRskF6Cdom4+rfytEF+uRhE="}','{"tool":"Bash","input":{"command":"make docs"},"workspace":"/home/dev/shop","home":"/home/dev","session":"s1"}');
INSERT INTO requests VALUES('06hcz470es6ebnq3372czrdm','','default','s1','telegram:-1001000001004',1798778708086667,1798778708086667,0,1798778708086667,40,1,'{"decision":"told","by":"","at":"2027-01-01T04:45:08.086667Z"}','{"mode":"","panel":{"approvers":"requester","quorum":1}}','{"tool":"Notice","input":{},"session":"s1"}');
INSERT INTO requests VALUES('06hcz470g3rabne215pzf9y8','','default','s1','telegram:-1001000001004',1798778708098003,1798778708098003,0,1798778708098003,41,1,'{"decision":"told","by":"","at":"2027-01-01T04:45:08.098003Z"}','{"mode":"","panel":{"approvers":"requester","quorum":1},"notice":"closing"}','{"tool":"Notice","input":{},"session":"s1"}');
CREATE TABLE votes (
    request TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    person  TEXT NOT NULL,
    at      BIGINT NOT NULL,
    PRIMARY KEY (request, person)
);
INSERT INTO votes VALUES('06hcz46w625zb8syswh3bjj4','telegram:6000001002',1798778707008308);
INSERT INTO votes VALUES('06hcz46w625zb8syswh3bjj4','telegram:6000001003',1798778708010092);
INSERT INTO votes VALUES('06hcz4706p9vxrdpfc1b8y15','telegram:6000001002',1798778708035746);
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
INSERT INTO copies VALUES('06hcz46q80e2vcmbra63v6kj',0,'telegram:-1001000001004','','1005',1798778705000000,1798778705775464,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz46q80e2vcmbra63v6kj',3,'telegram:-1001000001004','','',0,1798778705775464,0,1,0,'',1798779665740582);
INSERT INTO copies VALUES('06hcz46qhhgr6137gjnzx27f',0,'telegram:-1001000001004','','1007',1798778705000000,1798778705840269,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz46qhhgr6137gjnzx27f',3,'telegram:-1001000001004','','',0,1798778705840269,0,1,0,'',1798779665814088);
INSERT INTO copies VALUES('06hcz46qrdvb5p4tgh5m4twa',0,'telegram:-1001000001004','','1009',1798778705000000,1798778705894706,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz46qrdvb5p4tgh5m4twa',3,'telegram:-1001000001004','','',0,1798778705894706,0,1,0,'',1798779665879133);
INSERT INTO copies VALUES('06hcz46qyk6tpqh1ac1aregt',0,'telegram:-1001000001004','','1011',1798778705000000,1798778705926878,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz46qyk6tpqh1ac1aregt',3,'telegram:-1001000001004','','',0,1798778705926878,0,1,0,'',1798779665909332);
INSERT INTO copies VALUES('06hcz46r2n9bnm3cwzk3ct4x',0,'telegram:-1001000001004','','1013',1798778705000000,1798778705959720,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz46r2n9bnm3cwzk3ct4x',3,'telegram:-1001000001004','','',0,1798778705959720,0,1,0,'',1798779665942437);
INSERT INTO copies VALUES('06hcz46r6g111x2h2pry76zz',0,'telegram:-1001000001004','','1015',1798778706000000,1798778706979741,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz46w625zb8syswh3bjj4',0,'telegram:-1001000001004','','1016',1798778707000000,1798778708010092,3,0,0,'',0);
INSERT INTO copies VALUES('06hcz46w625zb8syswh3bjj4',3,'telegram:-1001000001004','','',0,1798778708010092,0,1,0,'',1798779186992652);
INSERT INTO copies VALUES('06hcz4706p9vxrdpfc1b8y15',0,'telegram:-1001000001004','','1019',1798778708000000,9223372036854775807,2,0,0,'',0);
INSERT INTO copies VALUES('06hcz4706p9vxrdpfc1b8y15',3,'telegram:-1001000001004','','',0,9223372036854775807,0,1,0,'',1798805708066053);
INSERT INTO copies VALUES('06hcz470824rk2z4q0a2qheq',0,'telegram:-1001000001004','','1021',1798778708000000,9223372036854775807,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz470824rk2z4q0a2qheq',3,'telegram:-1001000001004','','',0,9223372036854775807,0,1,0,'',1798805708066053);
INSERT INTO copies VALUES('06hcz470es6ebnq3372czrdm',0,'telegram:-1001000001004','','1024',1798778708000000,1798778708086667,1,0,0,'',0);
INSERT INTO copies VALUES('06hcz470g3rabne215pzf9y8',0,'telegram:-1001000001004','','1025',1798778708000000,1798778708098003,1,0,0,'',0);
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
, leaving INTEGER NOT NULL DEFAULT 0, project TEXT NOT NULL DEFAULT '', request TEXT NOT NULL DEFAULT '');
INSERT INTO grants VALUES('3wzazawhp0','always','default','telegram:-1001000001004','','Bash','','93d3b2f72c58501c78f94186f671a649e4782fec34c86d9842a3c1bffa8dfd9e','make check (in /home/dev/shop)','telegram:6000001001',1801370705775464,0,'','06hcz46q80e2vcmbra63v6kj');
INSERT INTO grants VALUES('06hnw4ncy0','pattern','default','telegram:-1001000001004','','Bash','','','pytest *','telegram:6000001001',1801370705840269,0,'/home/dev/shop','06hcz46qhhgr6137gjnzx27f');
INSERT INTO grants VALUES('z1zhmrxywn','session','default','telegram:-1001000001004','','Write','s1','','','telegram:6000001001',1798821905894706,0,'','06hcz46qrdvb5p4tgh5m4twa');
CREATE TABLE verdicts (
    agent      TEXT NOT NULL,
    session    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    risk       TEXT NOT NULL,
    reason     TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (agent, session, digest)
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO notes VALUES('default-sources','{"given":{"mode":"default","timeout":"20m","chats":"telegram:-1001000001004"},"changed":{}}',9223372036854775807);
INSERT INTO notes VALUES('default-token-fixed','yes',9223372036854775807);
INSERT INTO notes VALUES('paused-by:ci','admin-token',9223372036854775807);
INSERT INTO notes VALUES('seen:telegram:-1001000001004:tap:tap1017','yes',1798868707011521);
INSERT INTO notes VALUES('seen:telegram:-1001000001004:tap:tap1020','yes',1798868708037362);
INSERT INTO notes VALUES('seen:telegram:-1001000001004:1022','yes',1798868708077769);
CREATE TABLE webhooks (
    request  TEXT PRIMARY KEY,
    agent    TEXT NOT NULL,
    body     TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    due_at   BIGINT NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    problem  TEXT NOT NULL DEFAULT '' -- why the last attempt failed
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',7);
CREATE INDEX audit_by_request ON audit_log (request);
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
CREATE INDEX audit_by_class ON audit_log (event || ' ' || severity || ' ' || agent);
CREATE INDEX webhooks_due ON webhooks (agent, due_at);
COMMIT;
