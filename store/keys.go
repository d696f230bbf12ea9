package store

import (
	"context"
	"time"
)

// Key ties an idempotency key to the request that first used it.
type Key struct {
	Hash        string
	Fingerprint string // of the body
	Request     string
	ExpiresAt   time.Time
}

const selectKeys = `SELECT hash, fingerprint, request, expires_at FROM request_keys WHERE expires_at > $1 AND hash `

func keyFields(k *Key) []any { return []any{&k.Hash, &k.Fingerprint, &k.Request, asTime(&k.ExpiresAt)} }

// Key finds a key that has not lapsed.
func (db *DB) Key(ctx context.Context, hash string) (Key, error) {
	if hash == "" {
		return Key{}, ErrNotFound
	}
	return optional(ctx, db, keyFields, selectKeys+`= $2`, time.Now().UnixMicro(), hash)
}

// Key finds the key that was given to WriteKeyed, if it is in use.
func (tx *Tx) Key(hash string) (Key, bool) {
	k, ok := tx.keys[hash]
	return k, ok
}

// PutKey puts a key to use.
func (tx *Tx) PutKey(k Key) {
	tx.keys[k.Hash], tx.newKeys[k.Hash], tx.wrote = k, k, true
}

func (tx *Tx) loadKeys(batch []*job) {
	tx.keys = map[string]Key{}
	var hashes []string
	for _, j := range batch {
		if j.key != "" {
			hashes = append(hashes, j.key)
		}
	}
	if hashes == nil {
		return
	}
	for _, k := range list(tx, keyFields, selectKeys+tx.db.among("$2", "text"), tx.Now.UnixMicro(), jsonText(hashes)) {
		tx.keys[k.Hash] = k
	}
}

func (tx *Tx) takeKeys() *bulk {
	keys := newBulk(`request_keys (expires_at, hash, fingerprint, request)`, 1, 3)
	keys.onConflict = `ON CONFLICT (hash) DO UPDATE SET expires_at = excluded.expires_at, fingerprint = excluded.fingerprint, request = excluded.request`
	for _, k := range tx.newKeys {
		keys.add([]int64{micros(k.ExpiresAt)}, k.Hash, k.Fingerprint, k.Request)
	}
	clear(tx.newKeys)
	return keys
}
