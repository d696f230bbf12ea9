-- +goose Up
-- Finds the calls that a grant allowed, by the id in their reason. Those that took several grants are under '*'.
-- It reads the reason as text, since an index that parsed JSON could refuse a row.
CREATE INDEX audit_by_grant ON audit_log ((
    CASE WHEN instr(detail, ' and grant ') > 0 THEN '*' ELSE substr(detail, instr(detail, '"reason":"Covered by grant ') + 27, 10) END
)) WHERE cause = 'grant';
