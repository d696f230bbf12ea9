package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

const (
	alwaysLife    = 30 * 24 * time.Hour
	alwaysLongest = 365 * 24 * time.Hour
	sessionLife   = 12 * time.Hour
)

func grantScope(agent string, channel call.Chat, masked call.Request) store.Grant {
	return store.Grant{Agent: agent, Channel: channel.Channel().String(), Requester: masked.Requester, Tool: call.ToolOf(masked).Name}
}

// findGrants returns the grants that could matter to the call, and those among them that cover it, if any do.
// A grant counts only while its giver could answer the call today.
func (g *Gate) findGrants(ctx context.Context, a *asking, chat call.Chat) (held, used []store.Grant, err error) {
	panel := a.panel()
	want := grantScope(a.caller.Agent, chat, a.masked)
	want.Session = a.masked.Session
	used, err = g.findLateYes(ctx, a, want)
	if err != nil || used != nil || !a.grantable() {
		return nil, used, err
	}
	if !a.secrets {
		want.Digest = a.assessment.Digest()
	}
	held, err = g.db.GrantsFor(ctx, want)
	held = slices.DeleteFunc(held, store.Grant.OneUse)
	for err == nil {
		indexes, _ := a.assessment.Granted(a.facts(), coverage(held))
		used = nil
		for _, i := range indexes {
			used = append(used, held[i])
		}
		var lapsed string
		lapsed, err = g.findLapsed(ctx, used, panel)
		if lapsed == "" {
			break
		}
		held = slices.DeleteFunc(held, func(grant store.Grant) bool { return grant.ID == lapsed })
	}
	return held, used, err
}

// grantable reports whether a lasting grant may be honoured or offered for the call.
func (a *asking) grantable() bool {
	return !a.call.Once && a.panel().Quorum <= 1 && a.ruling().Grantable
}

// findLapsed returns the id of a grant whose giver could not give it now.
func (g *Gate) findLapsed(ctx context.Context, grants []store.Grant, panel roles.Panel) (string, error) {
	for _, grant := range grants {
		if err := g.directory.SyncRoles(ctx, RoleMaxAge, grant.Giver); err != nil {
			return "", err
		}
		roster, err := g.db.Refresh(ctx)
		if err != nil {
			return "", err
		}
		if !mayGive(panel, grant.Kind, grant.Giver, roster.RoleOf(grant.Giver)) {
			return grant.ID, nil
		}
	}
	return "", nil
}

// coverage is the part of each grant that says which calls it covers.
func coverage(grants []store.Grant) []policy.Grant {
	covers := make([]policy.Grant, len(grants))
	for i, g := range grants {
		covers[i] = policy.Grant{Kind: g.Kind, Digest: g.Digest, Project: g.Project, Leaving: g.Leaving}
		if g.Kind == call.AnswerPattern {
			covers[i].Pattern = g.Covers
		}
	}
	return covers
}

// useGrants reports whether the grants still hold, and uses up a late yes.
func useGrants(tx *store.Tx, grants []store.Grant, a *asking) bool {
	for _, grant := range grants {
		if _, inForce := tx.Grant(grant.ID); !inForce || !mayGive(a.panel(), grant.Kind, grant.Giver, tx.Roster().RoleOf(grant.Giver)) {
			return false
		}
		if grant.OneUse() {
			tx.DeleteGrant(grant.ID)
		}
	}
	return true
}

// mayGive reports whether the person may give that answer.
func mayGive(panel roles.Panel, answer call.Answer, who call.Person, role roles.Role) bool {
	switch answer {
	case call.AnswerDeny:
		return panel.MayDeny(who, role)
	case call.AnswerSession, call.AnswerPattern:
		return panel.MayGrantSession(who, role)
	default:
		return panel.MayAllow(who, role)
	}
}

// addGrant stores what an answer gives beyond the one call, and returns when that ends.
func addGrant(tx *store.Tx, r store.Request, a Answer) time.Time {
	grant := newGrant(r, a)
	switch a.Kind {
	case call.AnswerAlways:
		grant.Digest, grant.Covers = r.Terms.Digest, policy.AlwaysCovers(r.Call)
	case call.AnswerPattern:
		grant.Covers, grant.Project = r.Terms.Pattern, r.Terms.Project
	case call.AnswerSession:
	default:
		return time.Time{}
	}
	life := min(cmp.Or(a.For, alwaysLife), alwaysLongest)
	if grant.Digest == "" && grant.Project == "" {
		grant.Session, life = r.Call.Session, min(life, sessionLife)
	}
	return storeGrant(tx, grant, life)
}

func newGrant(r store.Request, a Answer) store.Grant {
	grant := grantScope(r.Agent, r.Channel, r.Call)
	grant.ID, grant.Kind, grant.Giver, grant.Request, grant.Leaving = NewID()[14:], a.Kind, a.From, r.ID, r.Call.Leaving()
	return grant
}

func storeGrant(tx *store.Tx, grant store.Grant, life time.Duration) (until time.Time) {
	grant.ExpiresAt = tx.Now.Add(life)
	tx.AddGrant(grant)
	event := grantEvent(audit.GrantCreated, grant, grant.Giver, "until "+grant.ExpiresAt.Format(time.RFC3339))
	event.Request = grant.Request
	tx.Audit(event)
	return grant.ExpiresAt
}

func grantEvent(kind audit.Kind, grant store.Grant, actor call.Person, reason string) audit.Event {
	e := audit.Change(kind, audit.Info, actor, audit.Detail{
		Grant: grant.ID, Answer: grant.Kind, Tool: grant.Tool, Summary: grant.Covers,
		Requester: grant.Requester, Channel: grant.Channel, Person: grant.Giver, Session: grant.Session, Reason: reason,
	})
	e.Agent = grant.Agent
	if grant.Leaving {
		e.Sandbox = call.SandboxLeaving
	}
	return e
}

// AuditRevoked logs the end of grants that have just been deleted.
func AuditRevoked(tx *store.Tx, grants []store.Grant, actor call.Person, reason string) {
	for _, grant := range grants {
		tx.Audit(grantEvent(audit.GrantRevoked, grant, actor, reason))
	}
}
