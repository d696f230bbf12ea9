// Package screening judges text that is bound for an agent.
package screening

import (
	"context"
	"fmt"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/security/screen"
	"github.com/elfbot/elfbot/store"
)

// Screener is ready once its fields are set.
type Screener struct {
	DB           *store.DB
	Admin        *admin.Admin
	Limits       *limits.Limits
	Observer     gate.Observer
	Words        func() *reply.Words
	GuardianMode guardian.Mode
	Guardian     *guardian.Guardian // unused when the mode is off
}

// Screen applies the rate limits, the writer's role, the rules, and then the guardian. The answer is audited before it is returned.
func (s *Screener) Screen(ctx context.Context, caller gate.Caller, text call.Screening) (call.Screened, error) {
	if _, err := caller.AgentFor(s.DB.Roster(), text.Requester); err != nil {
		return call.Screened{}, err
	}
	event := audit.Event{Event: audit.PromptReview, Severity: audit.Info, Request: gate.NewID(), Agent: caller.Agent}
	event.Requester = text.Requester
	excess := s.Limits.Call(ctx, caller.Agent)
	if excess == nil && text.Requester != "" {
		excess = s.Limits.Text(ctx, text.Requester)
	}
	if excess != nil {
		d, err := s.Limits.Refuse(ctx, event, excess)
		if err == nil {
			s.Observer.Decided(d, 0)
		}
		return call.Screened{Decision: call.Deny, Reason: d.Reason, RetryAfter: d.RetryAfter}, err
	}
	cleaned := screen.Clean(text.Text)
	if err := s.inspect(ctx, &event, text.Text, cleaned); err != nil {
		return call.Screened{}, err
	}
	result := call.Screened{Decision: call.Allow, Text: cleaned}
	if event.Severity != audit.Info {
		result = call.Screened{Decision: call.Deny, Reason: event.Reason}
	}
	event.Decision = result.Decision
	return result, s.DB.Record(ctx, event)
}

// inspect fills in the event. Only text that is blocked is quoted in the log.
func (s *Screener) inspect(ctx context.Context, event *audit.Event, original, cleaned string) (err error) {
	block := func(kind audit.Kind, reason string) {
		event.Event, event.Severity, event.Reason, event.Summary = kind, audit.Critical, reason, audit.Summarize(redact.Text(cleaned))
	}
	if event.Requester != "" {
		if event.Role, err = s.Admin.RoleOf(ctx, event.Requester); err != nil {
			return err
		}
	}
	if event.Role == roles.Guest {
		event.Event, event.Severity = audit.PermissionDenied, audit.Warn
		event.Reason = fmt.Sprintf("%s is a guest, and guests may not talk to agents. An admin can give them a role.", event.Requester)
		return nil
	}
	event.Rule = screen.Detect(original)
	if event.Rule != "" {
		block(audit.InjectionDetected, fmt.Sprintf("[screen] Blocked: the text looks like prompt injection (rule %s).", event.Rule))
		return nil
	}
	if s.GuardianMode == guardian.Off {
		return nil
	}
	verdict, failure := s.Guardian.Screen(ctx, redact.Text(cleaned))
	event.Risk, event.Reason = verdict.Risk, guardian.Explain(verdict, failure)
	if s.GuardianMode.BlocksText(verdict) {
		block(audit.PromptReview, "[guardian] Blocked: "+event.Reason)
	}
	return ctx.Err()
}
