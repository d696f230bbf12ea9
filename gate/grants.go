package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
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

func (a *asking) grantScope(chat call.Chat) store.Grant {
	scope := grantScope(a.caller.Agent, chat, a.masked)
	scope.Session = a.masked.Session
	return scope
}

// findGrants returns the lasting grants that could matter to the call, and those among them that cover it, if any do.
func (g *Gate) findGrants(ctx context.Context, a *asking, chat call.Chat) (held, used []store.Grant, err error) {
	if !a.grantable() {
		return nil, nil, nil
	}
	want := a.grantScope(chat)
	if !a.secrets {
		want.Digest = a.assessment.Digest()
	}
	held, err = g.db.GrantsFor(ctx, want)
	if shared := policy.SharedTool(a.masked); err == nil && shared != "" && shared != want.Tool {
		var kin []store.Grant
		want.Tool = shared
		kin, err = g.db.GrantsFor(ctx, want)
		held = append(held, slices.DeleteFunc(kin, func(grant store.Grant) bool { return !isShared(grant) })...)
	}
	held = slices.DeleteFunc(held, store.Grant.OneUse)
	for err == nil {
		used = nil
		for _, i := range a.assessment.Granted(a.facts(), coverage(held)) {
			used = append(used, held[i])
		}
		var lapsed string
		lapsed, err = g.findLapsed(ctx, a, used)
		if lapsed == "" {
			break
		}
		held = slices.DeleteFunc(held, func(grant store.Grant) bool { return grant.ID == lapsed })
	}
	return held, used, err
}

// isShared reports whether a grant is of a kind that is kept under its call's policy.SharedTool, if that has one.
func isShared(grant store.Grant) bool {
	return grant.Kind == call.AnswerPattern || grant.Kind == call.AnswerSession && grant.Covers != ""
}

// grantable reports whether a lasting grant may be honoured or offered for the call.
func (a *asking) grantable() bool {
	return !a.call.Once && !a.panel().NamedOnly() && a.ruling().Grantable
}

// findLapsed returns the id of a grant that no longer holds for the call, if there is one.
func (g *Gate) findLapsed(ctx context.Context, a *asking, grants []store.Grant) (string, error) {
	for _, grant := range grants {
		if err := g.directory.SyncRoles(ctx, RoleMaxAge, grant.Giver); err != nil {
			return "", err
		}
		if err := g.syncHolds(ctx, RoleMaxAge, a.panel(), grant.Giver); err != nil {
			return "", err
		}
		if left, err := g.checkPresence(ctx, grant); left || err != nil {
			return grant.ID, err
		}
		roster, err := g.db.Refresh(ctx)
		if err != nil {
			return "", err
		}
		if a.demand().admits(roster, a.yesOf(grant)) != nil {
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
		if g.Kind == call.AnswerPattern || g.Kind == call.AnswerSession {
			covers[i].Pattern = g.Covers
		}
	}
	return covers
}

// addGrant stores what an answer gives beyond the one call, and returns that grant's id and when it ends.
func addGrant(tx *store.Tx, r store.Request, a Answer) (id string, until time.Time) {
	if a.Kind == call.AnswerAllow {
		return "", time.Time{}
	}
	grant, life := lastingGrant(r, a), min(cmp.Or(a.For, alwaysLife), alwaysLongest)
	if grant.Session != "" {
		life = min(life, sessionLife)
	}
	return grant.ID, storeGrant(tx, grant, life)
}

// lastingGrant is the grant that the answer always, pattern or session gives on a request.
func lastingGrant(r store.Request, a Answer) store.Grant {
	grant := newGrant(r, a)
	switch a.Kind {
	case call.AnswerAlways:
		grant.Digest, grant.Covers = r.Terms.Digest, policy.AlwaysCovers(r.Call)
	case call.AnswerPattern:
		grant.Covers, grant.Project = r.Terms.Pattern, r.Terms.Project
	case call.AnswerSession:
		grant.Covers = r.Terms.File
	default:
	}
	if shared := policy.SharedTool(r.Call); shared != "" && isShared(grant) {
		grant.Tool = shared
	}
	if grant.Digest == "" && grant.Project == "" {
		grant.Session = r.Call.Session
	}
	return grant
}

func newGrant(r store.Request, a Answer) store.Grant {
	grant := grantScope(r.Agent, r.Channel, r.Call)
	grant.ID, grant.Kind, grant.Giver, grant.Request, grant.Leaving = NewID()[14:], a.Kind, a.From, r.ID, r.Call.Leaving()
	return grant
}

// storeGrant stores a grant in place of any just like it, so that one revocation ends it.
func storeGrant(tx *store.Tx, grant store.Grant, life time.Duration) (until time.Time) {
	RecordRevoked(tx, tx.DeleteGrantsLike(grant), "", "a newer grant took its place")
	grant.ExpiresAt = tx.Now.Add(life)
	tx.AddGrant(grant)
	tx.Audit(grantEvent(audit.GrantCreated, grant, grant.Giver, "until "+grant.ExpiresAt.Format(time.RFC3339)))
	return grant.ExpiresAt
}

func grantEvent(kind audit.Kind, grant store.Grant, actor call.Person, reason string) audit.Event {
	e := audit.Change(kind, audit.Info, actor, audit.Detail{
		Grant: grant.ID, Answer: grant.Kind, Tool: grant.Tool, Summary: grant.Covers,
		Requester: grant.Requester, Channel: grant.Channel, Person: grant.Giver, Session: grant.Session, Reason: reason,
	})
	e.Agent, e.Request = grant.Agent, grant.Request
	if grant.Leaving {
		e.Sandbox = call.SandboxLeaving
	}
	return e
}

// RecordRevoked logs the end of grants that have just been deleted, and shows it on the prompts that gave them.
func RecordRevoked(tx *store.Tx, grants []store.Grant, actor call.Person, reason string) {
	for _, grant := range grants {
		if grant.ExpiresAt.After(tx.Now) {
			tx.Audit(grantEvent(audit.GrantRevoked, grant, actor, reason))
			recordGrantEnd(tx, grant, store.GrantEnd{By: actor, Why: reason})
		}
	}
}

// recordGrantEnd amends the request on which a grant was given, if that is still kept.
func recordGrantEnd(tx *store.Tx, grant store.Grant, end store.GrantEnd) {
	if r, found := tx.Request(grant.Request); found {
		end.At = tx.Now
		r.End.GrantEnd = end
		tx.AmendEnd(&r)
	}
}
