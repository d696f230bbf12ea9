-- +goose Up
-- People who were removed are never put to the admins as guests. Until now only the log knew of them.
INSERT INTO notes SELECT DISTINCT 'put-to-admins:' || (detail ->> 'person'), 'yes', 9223372036854775807 FROM audit_log WHERE event = 'user_deleted';
