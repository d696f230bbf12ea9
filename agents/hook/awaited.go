package hook

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/session"
)

// This file withdraws the requests of hooks that Esc has killed outright, as it does in Codex.

const (
	// awaitedKind holds the id of each request that a hook waits for. That hook holds the file's lock.
	awaitedKind = "awaited"
	// dyingTakes is how long an interrupted hook may outlive the start of the event that tells of it.
	dyingTakes = 500 * time.Millisecond
)

// markAwaited records that this run waits for a request, until done is called. If that fails, Esc leaves the request open.
func (r *run) markAwaited(ctx context.Context, id string) (done func()) {
	if !r.sender.Has(agents.Interruption) {
		return func() {}
	}
	name := session.Name(awaitedKind, id)
	unlock, _ := r.session.Lock(ctx, "held-"+name)
	_ = r.session.Write(name, id)
	return func() {
		r.session.Take(name)
		unlock()
	}
}

// withdrawAbandoned withdraws each request whose hook has died. A subagent's may still be waiting.
func (r *run) withdrawAbandoned(ctx context.Context) error {
	for _, name := range r.session.List(awaitedKind) {
		dying, cancel := context.WithTimeout(ctx, dyingTakes)
		unlock, alive := r.session.Lock(dying, "held-"+name)
		cancel()
		unlock()
		if id := r.session.Read(name); alive == nil && id != "" {
			r.session.Take(name)
			server, err := connection.Open(r.Server)
			if err != nil {
				return err
			}
			_ = server.Client.Withdraw(ctx, id) // it may have ended meanwhile, and otherwise lapses
		}
	}
	return nil
}
