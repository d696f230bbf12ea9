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
	"github.com/elfbot/elfbot/store"
)

// keyGrace is how long an idempotency key outlives its request's deadline.
const keyGrace = time.Minute

// keyFor ties a key to one token and one body. The body may hold a secret, so
// its fingerprint is keyed with the token and the key, which are not stored.
func keyFor(caller Caller, key string, req call.Request) store.Key {
	if key == "" {
		return store.Key{}
	}
	mac := hmac.New(sha256.New, []byte(caller.token.Reveal()+"\x00"+key))
	_ = json.MarshalWrite(mac, &req, json.Deterministic(true)) // it was decoded from JSON
	return store.Key{Hash: HashToken(caller.hash + key)[:32], Fingerprint: hex.EncodeToString(mac.Sum(nil)[:16])}
}

// rejoin answers for the request that first used the key, if one did.
func (g *Gate) rejoin(ctx context.Context, a *asking) (d call.Decision, rejoined bool, err error) {
	if a.key.Hash == "" {
		return d, false, nil
	}
	used, err := g.db.Key(ctx, a.key.Hash)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return d, false, nil
	case err != nil:
		return d, false, err
	case used.Fingerprint != a.key.Fingerprint:
		return d, true, ErrKeyReused
	}
	// No commit follows to check the token, so it is checked here.
	if _, err := g.Identify(ctx, a.caller.token.Reveal()); err != nil {
		return d, true, err
	}
	d, err = g.lookUpDecision(ctx, a.caller, used.Request)
	return d, true, err
}

// commitFirstUse runs work and takes up the request's key. If another request
// holds the key already, it does nothing and returns that request's id.
func (g *Gate) commitFirstUse(ctx context.Context, a *asking, work func(*store.Tx) error) (earlier string, err error) {
	err = g.db.WriteKeyed(ctx, a.key.Hash, func(tx *store.Tx) error {
		if !a.stillStands(tx) {
			return errStale
		}
		used, taken := tx.Key(a.key.Hash)
		if earlier = used.Request; taken {
			if used.Fingerprint != a.key.Fingerprint {
				return ErrKeyReused
			}
			return nil
		}
		if err := work(tx); err != nil {
			return err
		}
		a.useKey(tx)
		return nil
	})
	return earlier, err
}

func (a *asking) useKey(tx *store.Tx) {
	if _, taken := tx.Key(a.key.Hash); a.key.Hash != "" && !taken {
		tx.PutKey(store.Key{Hash: a.key.Hash, Fingerprint: a.key.Fingerprint, Request: a.id, ExpiresAt: tx.Now.Add(a.timeout() + keyGrace)})
	}
}
