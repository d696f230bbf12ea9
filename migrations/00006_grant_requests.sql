-- +goose Up
-- Grants from before they held their request learn it from the log.
UPDATE grants SET request = coalesce((
    SELECT max(request) FROM audit_log
    WHERE (event || ' ' || severity || ' ' || agent) = 'grant_created info ' || grants.agent
        AND detail LIKE '%"grant":"' || grants.id || '"%'
), '') WHERE request = '';
