-- +goose Up
-- One index serves every mix of the filters event, severity and agent.
CREATE INDEX audit_by_class ON audit_log ((event || ' ' || severity || ' ' || agent), seq);
DROP INDEX audit_by_event;
DROP INDEX audit_by_agent;
DROP INDEX audit_by_severity;
