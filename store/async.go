package store

import (
	"context"
	"time"
)

// View is the record as a decision is checked against it, just before it is logged.
type View interface {
	Roster() *Roster
	// Key finds the idempotency key that the write was given, if it is in use.
	Key(hash string) (Key, bool)
	HasGrant(id string) bool
}

// WriteChecked commits work, unless check refuses in the same transaction. key is the hash of an idempotency key, or empty.
func (db *DB) WriteChecked(ctx context.Context, key string, check func(View) error, work func(*Tx)) error {
	return db.WriteKeyed(ctx, key, func(tx *Tx) error {
		err := check(tx)
		if err == nil {
			work(tx)
		}
		return err
	})
}

// LogAsync puts availability before a complete log: Log stops waiting for its rows, and calls lost
// for each write that fails. It must come before any other use.
func (db *DB) LogAsync(lost func(error)) { db.lost = lost }

// Log is WriteChecked for work that only records a decision. After LogAsync it checks what it
// can read within a second, and queues the work without waiting.
func (db *DB) Log(ctx context.Context, key string, check func(View) error, work func(*Tx)) error {
	if db.lost == nil {
		return db.WriteChecked(ctx, key, check, work)
	}
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = db.Refresh(brief) // in an outage, the last roster stands
	if err := check(glimpse{brief, db}); err != nil {
		return err
	}
	done := func(err error) {
		if err != nil {
			db.lost(err)
		}
	}
	done(db.enqueue(&job{ctx: context.Background(), key: key, work: always(work), done: done}, false))
	return nil
}

// Unchecked is the check of a Log that rests on nothing.
func Unchecked(View) error { return nil }

// A glimpse is a View from outside any transaction.
type glimpse struct {
	ctx context.Context
	db  *DB
}

func (g glimpse) Roster() *Roster { return g.db.Roster() }

func (g glimpse) Key(hash string) (Key, bool) {
	key, err := g.db.Key(g.ctx, hash)
	return key, err == nil
}

// HasGrant is true, since the caller has only just read the grant.
func (glimpse) HasGrant(string) bool { return true }

// optional runs a read that a decision can do without. After LogAsync it gets a second, and any failure reads as ErrNotFound.
func optional[T any](ctx context.Context, db *DB, fields func(*T) []any, query string, args ...any) (T, error) {
	if db.lost == nil {
		return first(all(ctx, db.reader, fields, query, args...))
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	found, _ := all(ctx, db.reader, fields, query, args...)
	return first(found, nil)
}
