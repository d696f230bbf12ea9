package gate

import (
	"context"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// EndSession ends a session's grants, cached ratings and open requests.
func (g *Gate) EndSession(ctx context.Context, caller Caller, session string) error {
	named := call.Request{Tool: "Notify", Input: call.Input{}, Session: session}
	if err := named.Clean(); err != nil || named.Session == "" {
		return Errorf(ErrInvalid, "that is no session's name: a name is 1 to 256 bytes of visible text")
	}
	session = sessionName(named.Session)
	return g.db.Write(ctx, func(tx *store.Tx) error {
		grants, open := tx.DeleteSession(caller.Agent, session), tx.OpenInSession(caller.Agent, session)
		markStopped(tx, caller.Agent, session)
		RecordRevoked(tx, grants, "", "the session ended")
		g.Cancel(tx, open, "The agent's session ended.")
		if len(grants)+len(open) > 0 {
			tx.Audit(audit.Event{Event: audit.SessionEnded, Severity: audit.Info, Agent: caller.Agent, Detail: audit.Detail{Summary: session, Session: session}})
		}
		return nil
	})
}

// sessionName is a session as it is stored. Masking alone could give two sessions one name, and so one's grants to the other.
func sessionName(session string) string {
	if redact.Text(session) == session {
		return session
	}
	return "masked-" + HashToken(session)[:16]
}
