-- +goose Up
ALTER TABLE grants ADD COLUMN leaving INTEGER NOT NULL DEFAULT 0; -- 1: given for leaving the sandbox
ALTER TABLE grants ADD COLUMN project TEXT NOT NULL DEFAULT '';   -- where a pattern holds
ALTER TABLE grants ADD COLUMN request TEXT NOT NULL DEFAULT '';   -- the request that it was given on
