-- +goose Up
-- Times in every table are Unix microseconds.
CREATE TABLE audit_log (
    seq      BIGINT PRIMARY KEY,
    at       BIGINT NOT NULL,
    event    TEXT COLLATE "C" NOT NULL,
    severity TEXT COLLATE "C" NOT NULL,
    request  TEXT COLLATE "C" NOT NULL,
    agent    TEXT COLLATE "C" NOT NULL,
    cause    TEXT NOT NULL,
    detail   TEXT NOT NULL,
    hash     TEXT NOT NULL
);
CREATE INDEX audit_by_request ON audit_log (request, seq);
CREATE INDEX audit_by_event ON audit_log (event, seq);
CREATE INDEX audit_by_agent ON audit_log (agent, seq);
CREATE INDEX audit_by_severity ON audit_log (severity, seq) WHERE severity <> 'info';

CREATE TABLE request_keys (
    hash        TEXT COLLATE "C" PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    request     TEXT NOT NULL,
    expires_at  BIGINT NOT NULL
);
