package hook

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/elfbot/elfbot/agents/courier"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

// courier describes the session's courier. It reports false if the session has none, as without the sandbox.
func (r *run) courier() (courier.Session, bool) {
	if !r.Sandbox || r.sender.Sandbox == nil || r.Program == "" {
		return courier.Session{}, false
	}
	workspace := r.sender.Workspace(r.payload)
	s, err := courier.NewSession(r.sender, r.payload.SessionID(), workspace, r.Server)
	s.Program, s.Writable = r.Program, r.addedDirs(workspace)
	return s, err == nil
}

// startCourier reports whether a courier runs. If none can, commands are judged as if there were none, and `doctor` says why.
func (r *run) startCourier(ctx context.Context) (courier.Session, bool) {
	s, wanted := r.courier()
	return s, wanted && s.Start(ctx) == nil
}

// courierCallID names the call to the courier, in the same way at each of its events.
func (r *run) courierCallID() string {
	if r.payload.CallID == "" {
		return rand.Text()
	}
	return strings.TrimPrefix(session.Name("", r.payload.CallID), "-")[:16]
}

// beginWithCourier tells the courier which acts an allowed call names.
func (r *run) beginWithCourier(ctx context.Context, id string, request call.Request) error {
	s, _ := r.courier()
	return s.Begin(ctx, id, firewall.NamedActs(r.effects), r.origin(request.Workspace))
}

// endWithCourier tells the courier that a call is over. Of one that goes on in the background, it learns that from the call's shell.
func (r *run) endWithCourier(ctx context.Context) {
	if s, wanted := r.courier(); wanted && r.payload.Task() == "" && mayNameAct(r.ownRequest().Command()) {
		s.End(ctx, r.courierCallID())
	}
}

func mayNameAct(command string) bool {
	return strings.Contains(command, "git") || strings.Contains(command, "gh")
}

// cutLines takes the proof's line and the courier's off a command.
func (r *run) cutLines(command string) (original, proofID string, withCourier, found bool) {
	original, proofID, found = r.sender.Kit().CutProof(command)
	if s, wanted := r.courier(); found && wanted {
		original, withCourier = s.CutLine(original)
	}
	return original, proofID, withCourier, found
}
