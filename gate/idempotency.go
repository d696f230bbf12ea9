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
	_, err := g.db.Key(ctx, keyHash(caller, key))
	return err == nil
}

// rejoin returns the answer of the request that first used the key, if there is one and it still stands.
func (g *Gate) rejoin(ctx context.Context, a *asking) (d call.Decision, rejoined bool, err error) {
	used, err := g.db.Key(ctx, a.key.Hash)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return d, false, nil
	case err != nil:
		return d, false, err
	case used.Fingerprint != a.key.Fingerprint:
		return d, false, ErrKeyReused
	}
	d, _, err = g.decision(ctx, a.caller, used.Request)
	if err != nil {
		return d, false, err
	}
	// No commit follows to check the token and the pause switch, so they are checked here.
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return d, false, err
	}
	stands := !d.Allowed()
	// An agent that is over its limit has not had its call judged, so its allow has to wait.
	if !stands && a.excess == nil {
		stands, err = g.allowStands(ctx, a, roster, used.Request)
	}
	switch {
	case err != nil:
		return d, false, err
	case !g.restsOn(a, roster):
		return d, false, errStale
	case !stands:
		a.replaces = used.Request
	}
	return d, stands, nil
}

// allowStands reports whether the call's earlier allow would be given again. If not, the retry is judged as a new call.
func (g *Gate) allowStands(ctx context.Context, a *asking, roster *store.Roster, request string) (bool, error) {
	if outcome := a.ruling().Outcome; outcome != call.Pending {
		return outcome == call.Allow, nil
	}
	e, err := g.db.Ending(ctx, request)
	y := yes{kind: call.AnswerAllow, from: []call.Person{e.Approver}, flag: e.Warnings.FlagRule, since: e.Time, standing: true}
	switch {
	case err != nil:
		return false, err
	case e.By == call.ByHuman:
		r, err := g.db.RequestState(ctx, request)
		if err != nil {
			return false, err
		}
		y = yesTo(r)
	case e.Answer != call.AnswerAllow: // no late yes, so it takes grants that cover the call today
		_, used, err := g.findGrants(ctx, a, g.route(ctx, a))
		return e.By == call.ByGrant && used != nil, err
	}
	lastNo, err := store.LastNo(sameCall(a.caller.Agent, a.masked)).Read(ctx, g.db)
	d := a.demand()
	d.lastNo = lastNo.Time()
	return d.admits(roster, y) == nil, err
}

func (a *asking) keyIsFree(now store.View) bool {
	used, taken := now.Key(a.key.Hash)
	return !taken || used.Request == a.replaces
}

// useKey ties the call's key, if it has one, to this request.
func (a *asking) useKey(tx *store.Tx) {
	if a.key.Hash != "" && a.keyIsFree(tx) {
		until := latest(tx.Now.Add(a.timeout()), a.keyUntil).Add(keyGrace)
		tx.PutKey(store.Key{Hash: a.key.Hash, Fingerprint: a.key.Fingerprint, Request: a.id, ExpiresAt: until})
	}
}
