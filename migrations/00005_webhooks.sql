-- +goose Up
ALTER TABLE agents ADD COLUMN webhook_secret TEXT NOT NULL DEFAULT '';

-- Endings that an agent's webhook has not taken yet.
CREATE TABLE webhooks (
    request  TEXT PRIMARY KEY,
    agent    TEXT NOT NULL,
    body     TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    due_at   BIGINT NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    problem  TEXT NOT NULL DEFAULT '' -- why the last attempt failed
);
CREATE INDEX webhooks_due ON webhooks (agent, due_at);
