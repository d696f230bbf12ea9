package mcpproxy

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/call"
)

// answerLife is how long a person's answer waits for a client that timed out to call again.
const answerLife = 10 * time.Minute

const neverRan = "it never ran: the MCP client had timed out"

// asking is one call's request to the gate. It outlives a client's timeout, which is often shorter than a person needs.
type asking struct {
	call     callDigest
	withdraw context.CancelFunc
	done     chan struct{} // closed once the fields below are set

	server   *connection.Connection
	decision call.Decision
	err      error
	ended    time.Time
}

// ask puts a call to the gate, and does not wait. It looks for the server each time,
// because the proxy can outlive a login or start before there is one.
func (s *Session) ask(request call.Request, digest callDigest) *asking {
	ctx, withdraw := context.WithCancel(context.Background())
	a := &asking{call: digest, withdraw: withdraw, done: make(chan struct{})}
	go func() {
		defer close(a.done)
		defer withdraw()
		if a.server, a.err = connection.Open(s.options); a.err == nil {
			a.decision, a.err = a.server.Ask(ctx, request)
		}
		a.ended = time.Now()
	}()
	return a
}

// await waits for the decision. If ctx ends first, the request is withdrawn, unless the client only timed out: then it is kept for a retry.
func (s *Session) await(ctx context.Context, a *asking) (call.Decision, error) {
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	switch cause := context.Cause(ctx); {
	case cause == nil:
		return a.decision, a.err
	case errors.Is(cause, errTimedOut):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.kept = append(s.kept, a)
	default:
		a.stop()
	}
	return call.Decision{}, context.Cause(ctx)
}

func (a *asking) stop() {
	a.withdraw()
	<-a.done
}

func (a *asking) open() bool {
	select {
	case <-a.done:
		return false
	default:
		return true
	}
}

// resume hands a retry the request that was kept for the same call, once. It is nil unless that is still open, or a person's answer to it stands.
func (s *Session) resume(ctx context.Context, digest callDigest) (a *asking) {
	s.mu.Lock()
	s.kept = slices.DeleteFunc(s.kept, func(k *asking) bool {
		stale := !k.open() && (k.decision.By != call.ByHuman || time.Since(k.ended) > answerLife)
		if stale {
			s.reportFor(k.decision).failed(neverRan)
		}
		return stale
	})
	if i := slices.IndexFunc(s.kept, func(k *asking) bool { return k.call == digest }); i >= 0 {
		a = s.kept[i]
		s.kept = slices.Delete(s.kept, i, i+1)
	}
	s.mu.Unlock()
	if a == nil || a.open() || !a.decision.Allowed() {
		return a
	}
	// The gate gives a yes out again only if it still holds, which a pause or a change of rules may have ended.
	if again, err := a.server.Client.Wait(ctx, a.decision.ID); err != nil || !again.Allowed() {
		s.reportFor(a.decision).failed(neverRan)
		return nil
	}
	return a
}
