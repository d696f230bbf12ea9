-- +goose Up
-- Times in every table are Unix microseconds.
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
CREATE INDEX audit_by_request ON audit_log (request);
CREATE INDEX audit_by_event ON audit_log (event);
CREATE INDEX audit_by_agent ON audit_log (agent);
CREATE INDEX audit_by_severity ON audit_log (severity) WHERE severity <> 'info';

CREATE TABLE request_keys (
    hash        TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    request     TEXT NOT NULL,
    expires_at  BIGINT NOT NULL
) WITHOUT ROWID;
