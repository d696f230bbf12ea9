package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/security/screen"
	"github.com/elfbot/elfbot/store"
)

// Screen judges text that is bound for an agent: rate limits, the writer's
// role, the rules, then the guardian. The answer is audited before it is returned.
func (g *Gate) Screen(ctx context.Context, caller Caller, s call.Screening) (call.Screened, error) {
	roster := g.db.Roster()
	agent := roster.AgentByToken(caller.hash)
	if agent == nil {
		return call.Screened{}, ErrBadToken
	}
	if err := needRequester(*agent, s.Requester); err != nil {
		return call.Screened{}, err
	}
	id := newID()
	if wait, reason := g.screeningWait(ctx, caller, s.Requester); wait > 0 {
		d, err := g.turnAway(ctx, limitEvent(id, caller.Agent, s.Requester, call.ByRateLimit, reason), wait)
		return call.Screened{Decision: call.Deny, Reason: d.Reason, RetryAfter: wait}, err
	}
	event := audit.Event{Event: audit.PromptReview, Severity: audit.Info, Request: id, Agent: caller.Agent, Detail: audit.Detail{Requester: s.Requester}}
	if s.Requester != "" {
		var err error
		if event.Role, err = g.RoleOf(ctx, s.Requester); err != nil {
			return call.Screened{}, err
		}
	}

	cleaned := screen.Clean(s.Text)
	if event.Role == roles.Guest {
		event.Event, event.Severity = audit.PermissionDenied, audit.Warn
		event.Reason = fmt.Sprintf("%s is a guest, and guests may not talk to agents. An admin can give them a role.", s.Requester)
	} else if err := g.inspect(ctx, &event, s.Text, cleaned); err != nil {
		return call.Screened{}, err
	}
	result := call.Screened{Decision: call.Allow, Text: cleaned}
	if event.Severity != audit.Info {
		result = call.Screened{Decision: call.Deny, Reason: event.Reason}
	}
	event.Decision = result.Decision
	return result, g.db.Record(ctx, event)
}

func (g *Gate) screeningWait(ctx context.Context, caller Caller, requester call.Person) (time.Duration, string) {
	if wait := g.cfg.Coordinator.Allow(ctx, "agent:"+caller.Agent, g.agentLimit()); wait > 0 || requester == "" {
		return wait, g.agentLimitText()
	}
	limit := store.Limit{Rate: g.cfg.PromptLimit, Per: time.Minute, Burst: max(20, g.cfg.PromptLimit)}
	return g.cfg.Coordinator.Allow(ctx, "texts:"+string(requester), limit),
		fmt.Sprintf("%s is over the limit of %d messages a minute (ELFBOT_PROMPT_LIMIT).", requester, limit.Rate)
}

// inspect fills in the event. Only text that is refused is quoted in the log.
func (g *Gate) inspect(ctx context.Context, event *audit.Event, original, cleaned string) error {
	block := func(kind audit.Kind, reason string) {
		event.Event, event.Severity, event.Reason, event.Summary = kind, audit.Critical, reason, oneLine(redact.Text(cleaned), 200)
	}
	if event.Rule = screen.Detect(original); event.Rule != "" {
		block(audit.InjectionDetected, fmt.Sprintf("[screen] Blocked: the text looks like prompt injection (rule %s).", event.Rule))
		return nil
	}
	if g.cfg.GuardianMode == guardian.Off {
		return nil
	}
	var r review
	r.verdict, r.failure = g.rate(ctx, event.Request, func() (guardian.Verdict, error) { return g.cfg.Guardian.Screen(ctx, redact.Text(cleaned)) })
	event.Risk, event.Reason = r.verdict.Risk, r.explain()
	if g.cfg.GuardianMode.BlocksText(r.verdict) {
		block(audit.PromptReview, "[guardian] Blocked: "+r.explain())
	}
	return ctx.Err()
}
