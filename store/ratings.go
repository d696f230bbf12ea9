package store

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/call"
)

// CachedRating is the guardian's rating of a call, kept for the rest of a session in the table verdicts.
type CachedRating struct {
	Agent, Session, Digest string
	Risk                   call.Risk
	Reason                 string
}

// CachedRating finds one.
func (db *DB) CachedRating(ctx context.Context, agent, session, digest string) (CachedRating, error) {
	return optional(ctx, db, func(r *CachedRating) []any { return []any{&r.Agent, &r.Session, &r.Digest, &r.Risk, asJSON(&r.Reason)} },
		`SELECT agent, session, digest, risk, reason FROM verdicts WHERE agent = $1 AND session = $2 AND digest = $3 AND expires_at > $4`,
		agent, session, digest, time.Now().UnixMicro())
}

// CacheRating stores one. The reason is stored as JSON, since Postgres holds no NUL in text.
func (tx *Tx) CacheRating(r CachedRating, until time.Time) {
	tx.exec(`INSERT INTO verdicts VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (agent, session, digest) DO UPDATE SET risk = $4, reason = $5, expires_at = $6`,
		r.Agent, r.Session, r.Digest, string(r.Risk), encode(tx, &r.Reason), micros(until))
}
