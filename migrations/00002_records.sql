-- +goose Up
-- Every writing transaction locks this one row. It holds the end of the audit
-- chain, and a number that changes whenever people, agents or switches do.
CREATE TABLE head (
    id    INTEGER PRIMARY KEY,
    seq   BIGINT NOT NULL,
    at    BIGINT NOT NULL,
    hash  TEXT NOT NULL,
    epoch BIGINT NOT NULL
);
INSERT INTO head VALUES (1, 0, 0, '', 1);

CREATE TABLE switches (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE roles (person TEXT PRIMARY KEY, role TEXT NOT NULL, mapped INTEGER NOT NULL);
CREATE TABLE agents (name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, config TEXT NOT NULL);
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
CREATE INDEX open_by_channel ON requests (channel) WHERE ended_at = 0;
CREATE INDEX open_by_deadline ON requests (expires_at) WHERE ended_at = 0;
CREATE INDEX open_by_session ON requests (agent, session) WHERE ended_at = 0;
CREATE INDEX requests_to_escalate ON requests (escalate_at) WHERE escalate_at > 0;
CREATE INDEX requests_by_code ON requests (code);
CREATE INDEX requests_by_end ON requests (ended_seq);
CREATE INDEX requests_by_end_time ON requests (ended_at) WHERE ended_at > 0;

CREATE TABLE votes (
    request TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    person  TEXT NOT NULL,
    at      BIGINT NOT NULL,
    PRIMARY KEY (request, person)
);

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
CREATE INDEX copies_by_message ON copies (channel, message);
CREATE INDEX copies_by_channel ON copies (channel, closed_at);
CREATE INDEX copies_due ON copies (claim_until) WHERE due = 1;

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
CREATE INDEX grants_by_scope ON grants (agent, session, digest);

CREATE TABLE verdicts (
    agent      TEXT NOT NULL,
    session    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    risk       TEXT NOT NULL,
    reason     TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (agent, session, digest)
);

-- Small facts that replicas share: session threads, offsets, one-time codes.
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL, expires_at BIGINT NOT NULL);
