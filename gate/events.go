package gate

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// about starts an event on a request, from its masked call.
func about(id, agent string, masked call.Request, kind audit.Kind, severity audit.Severity) audit.Event {
	return audit.Event{Event: kind, Severity: severity, Request: id, Agent: agent, Detail: audit.Detail{
		Tool: call.ToolOf(masked).Name, Summary: audit.Summarize(masked.Subject()), Requester: masked.Requester,
		Session: masked.Session, Sandbox: masked.Sandbox,
	}}
}

func aboutRequest(r store.Request, kind audit.Kind, severity audit.Severity) audit.Event {
	e := about(r.ID, r.Agent, r.Call, kind, severity)
	e.Channel, e.Risk, e.Code = r.Channel.String(), r.Terms.Risk, r.Code
	return e
}

// classify gives the event that ends a request its kind and severity.
func classify(e *audit.Event) {
	switch {
	case e.Decision == call.Allow:
		e.Event, e.Severity = audit.PermissionGranted, audit.Info
	case e.By == call.ByFirewall:
		e.Event, e.Severity = audit.FirewallBlock, audit.Critical
	case e.By == call.ByGuardian:
		e.Event, e.Severity = audit.GuardianReview, audit.Critical
	case e.By == call.ByTimeout:
		e.Event, e.Severity = audit.PermissionTimeout, audit.Warn
	default:
		e.Event, e.Severity = audit.PermissionDenied, audit.Warn
	}
}

func (a *asking) event(kind audit.Kind, severity audit.Severity) audit.Event {
	e := about(a.id, a.caller.Agent, a.masked, kind, severity)
	e.Risk = a.review.risk
	return e
}

// ending is the event for a decision made without a person.
func (a *asking) ending(outcome call.Outcome, by call.Cause, reason string) audit.Event {
	e := a.event("", "")
	e.Decision, e.By, e.Reason = outcome, by, a.scrub(reason)
	e.Call, e.Mode, e.Role = &a.masked, a.mode(), a.role
	classify(&e)
	return e
}

// scrub masks a text that quotes the call.
func (a *asking) scrub(text string) string {
	if !a.secrets {
		return redact.Text(text)
	}
	return redact.Quoting(text, a.call.Input.Canonical(), a.masked.Input.Canonical())
}

func (a *asking) ruled(r policy.Ruling) audit.Event {
	if r.By == call.ByPause {
		r.Reason = a.pause
	}
	e := a.ending(r.Outcome, r.By, r.Reason)
	e.Rule = redact.Text(r.Rule)
	// A block's reason quotes the call only after the rule's name, whose words a secret may happen to hold.
	if lead, rest, found := strings.Cut(r.Reason, e.Rule+":"); found && r.By == call.ByFirewall && e.Rule != "" {
		e.Reason = lead + e.Rule + ":" + a.scrub(rest)
	}
	if r.By == call.ByFirewall && a.assessment.Firewall.Blacklisted {
		e.Event = audit.CommandBlocked
	}
	return e
}

func (a *asking) granted(grants []store.Grant) audit.Event {
	names := make([]string, len(grants))
	for i, g := range grants {
		names[i] = fmt.Sprintf("grant %s (%s) from %s", g.ID, g.Kind, g.Giver)
	}
	e := a.ending(call.Allow, call.ByGrant, "Covered by "+strings.Join(names, " and ")+".")
	e.Approver, e.Answer, e.Grant, e.Channel = grants[0].Giver, grants[0].Kind, grants[0].ID, grants[0].Channel
	e.Warnings.FlagRule = a.flagRule()
	for _, g := range grants {
		if !slices.Contains(e.Approvers, g.Giver) {
			e.Approvers = append(e.Approvers, g.Giver)
		}
		if g.Request != "" {
			e.GivenOn = append(e.GivenOn, g.Request)
		}
	}
	return e
}

// announce counts and logs a decision. Routine allows are in the audit log, and would drown this one.
func (g *Gate) announce(ctx context.Context, agent string, d call.Decision, waited time.Duration) {
	g.cfg.Observer.Decided(d, waited)
	level := slog.LevelInfo
	if d.Allowed() && d.By != call.ByHuman || d.RetryAfter > 0 {
		level = slog.LevelDebug
	}
	g.log.LogAttrs(ctx, level, "decided", slog.String("request", d.ID), slog.String("agent", agent),
		slog.String("decision", string(d.Decision)), slog.String("by", string(d.By)))
}
