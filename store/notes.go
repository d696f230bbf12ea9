package store

import (
	"context"
	"errors"
	"time"
)

// Note reads a small fact that replicas share; empty if there is none or it has lapsed.
func (r reader) Note(ctx context.Context, key string) (string, error) {
	value, err := first(all(ctx, r, single[string], `SELECT value FROM notes WHERE name = $1 AND expires_at > $2`, key, time.Now().UnixMicro()))
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return value, err
}

// Note is DB.Note inside a transaction.
func (tx *Tx) Note(key string) string {
	value, _ := get(tx, func() (string, error) { return tx.read.Note(tx.ctx, key) })
	return value
}

// SetNote stores a fact for ttl, or for good if ttl is zero.
func (tx *Tx) SetNote(key, value string, ttl time.Duration) {
	until := never
	if ttl != 0 {
		until = micros(tx.Now.Add(ttl))
	}
	tx.exec(`INSERT INTO notes VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET value = $2, expires_at = $3`, key, value, until)
}

// DropNote forgets a fact.
func (tx *Tx) DropNote(key string) { tx.exec(`DELETE FROM notes WHERE name = $1`, key) }

// SetNote is Tx.SetNote in a write of its own.
func (db *DB) SetNote(ctx context.Context, key, value string, ttl time.Duration) error {
	return db.Write(ctx, func(tx *Tx) error {
		tx.SetNote(key, value, ttl)
		return nil
	})
}

// DropNote is Tx.DropNote in a write of its own.
func (db *DB) DropNote(ctx context.Context, key string) error {
	return db.Write(ctx, func(tx *Tx) error {
		tx.DropNote(key)
		return nil
	})
}

// Claim sets a note if there is none, and so is true for one caller until that note lapses.
func (db *DB) Claim(ctx context.Context, key string, ttl time.Duration) (won bool, err error) {
	err = db.Write(ctx, func(tx *Tx) error {
		if won = tx.Note(key) == ""; won {
			tx.SetNote(key, "claimed", ttl)
		}
		return nil
	})
	return won && err == nil, err
}

// DropNotesOf forgets the facts whose key starts with prefix and that have this value.
func (tx *Tx) DropNotesOf(prefix, value string) {
	tx.exec(`DELETE FROM notes WHERE name LIKE $1 AND value = $2`, prefix+"%", value)
}
