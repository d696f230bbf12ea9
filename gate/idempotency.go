package gate

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/store"
)

// keyGrace is how long an idempotency key outlives its request's deadline.
const keyGrace = time.Minute

// keyHash ties an idempotency key to one token. It is empty if there is no key.
func keyHash(caller Caller, key string) string {
	if key == "" {
		return ""
	}
	return HashToken(caller.hash + key)[:32]
}

// keyFor also ties the key to one body. The body may hold a secret, so its
// fingerprint is keyed with the token and the key, which are not stored.
func keyFor(caller Caller, key string, req *call.Request) store.Key {
	if key == "" {
		return store.Key{}
	}
	mac := hmac.New(sha256.New, []byte(caller.token.Reveal()+"\x00"+key))
	_ = json.MarshalWrite(mac, req, json.Deterministic(true)) // it was decoded from JSON
	return store.Key{Hash: keyHash(caller, key), Fingerprint: hex.EncodeToString(mac.Sum(nil)[:16])}
}

// keyInUse reports whether a call with this key would be a retry.
func (g *Gate) keyInUse(ctx context.Context, caller Caller, key string) bool {
	if key == "" {
		return false
	}
	_, err := g.db.Key(ctx, keyHash(caller, key))
	return err == nil
}

// rejoin returns the answer of the request that first used the key, if there
// is one and it still stands. now is what the call would get as a new one.
func (g *Gate) rejoin(ctx context.Context, a *asking, now call.Outcome) (d call.Decision, rejoined bool, err error) {
	if a.key.Hash == "" {
		return d, false, nil
	}
	brief, cancel := g.briefIfAsync(ctx)
	defer cancel()
	used, err := g.db.Key(brief, a.key.Hash)
	switch {
	case errors.Is(err, store.ErrNotFound), err != nil && g.cfg.AuditAsync:
		return d, false, nil
	case err != nil:
		return d, false, err
	case used.Fingerprint != a.key.Fingerprint:
		return d, false, ErrKeyReused
	}
	d, err = g.decision(ctx, a.caller, used.Request)
	if err != nil {
		return d, false, err
	}
	// No commit follows to check the token and the pause switch, so they are checked here.
	roster, err := g.db.Refresh(ctx)
	switch {
	case err != nil:
		return d, false, err
	case !a.rightsHoldIn(roster):
		return d, false, errStale
	case !stillStands(d, now):
		a.retry, a.replaces = true, used.Request
		return d, false, nil
	}
	return d, true, nil
}

// rejoinOrThrottle lets a retry find its request while its agent is over the limit. An allow has to wait until it can be judged again.
func (g *Gate) rejoinOrThrottle(ctx context.Context, a *asking, excess *limits.Excess) (call.Decision, error) {
	a.rights, _ = rightsOf(g.db.Roster(), a)
	d, rejoined, err := g.rejoin(ctx, a, call.Deny)
	if rejoined || errors.Is(err, ErrKeyReused) {
		return d, err
	}
	return g.throttle(ctx, a, excess)
}

// stillStands keeps a retry from reviving an allow after a pause, a revocation or a new rule.
func stillStands(earlier call.Decision, now call.Outcome) bool {
	return !earlier.Allowed() || now == call.Allow || now == call.Pending && earlier.By == call.ByHuman
}

// commit runs work and takes up the request's key, provided that the roster still says what the decision rested on.
func (g *Gate) commit(ctx context.Context, a *asking, work func(*store.Tx) error) error {
	return g.db.WriteKeyed(ctx, a.key.Hash, func(tx *store.Tx) error {
		if !a.rightsHoldIn(tx.Roster()) {
			return errStale
		}
		if !a.keyIsFree(tx) {
			a.retry = true
			return errStale
		}
		if err := work(tx); err != nil {
			return err
		}
		a.useKey(tx)
		return nil
	})
}

func (a *asking) keyIsFree(tx *store.Tx) bool {
	used, taken := tx.Key(a.key.Hash)
	return !taken || used.Request == a.replaces
}

func (a *asking) useKey(tx *store.Tx) {
	if a.key.Hash != "" && a.keyIsFree(tx) {
		until := latest(tx.Now.Add(a.timeout()), a.keyUntil).Add(keyGrace)
		tx.PutKey(store.Key{Hash: a.key.Hash, Fingerprint: a.key.Fingerprint, Request: a.id, ExpiresAt: until})
	}
}
