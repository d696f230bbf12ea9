package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

const (
	alwaysLife    = 30 * 24 * time.Hour
	alwaysLongest = 365 * 24 * time.Hour
	sessionLife   = 12 * time.Hour
)

// alwaysDigest is the SHA-256 of what "always" binds in a call: its directory,
// and the whole command, the paths of an edit, or else the whole input.
func alwaysDigest(req call.Request) string {
	parts := []string{req.Dir()}
	switch call.LookupTool(req.Tool).Kind {
	case call.Shell:
		parts = append(parts, req.Input.Without("description", "justification", "explanation", "timeout", "timeout_ms").Canonical())
	case call.EditFile:
		parts = append(parts, req.Paths()...)
		// Editing a file is not deleting it, nor editing whatever it is later linked to.
		for _, f := range call.PatchFiles(req.Patch()) {
			if f.Deleted {
				parts = append(parts, "\x00deleted", f.Path)
			}
		}
		for _, link := range slices.Sorted(maps.Keys(req.Links)) {
			parts = append(parts, "\x00link", req.Links[link])
		}
	default:
		parts = append(parts, req.Input.Canonical())
	}
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// sessionName is a session as it is stored. Masking alone could give two sessions one name, and so one's grants to the other.
func sessionName(session string) string {
	if redact.Text(session) == session {
		return session
	}
	return "masked-" + HashToken(session)[:16]
}

func grantScope(agent string, channel call.Chat, masked call.Request) store.Grant {
	return store.Grant{Agent: agent, Channel: channel.Channel().String(), Requester: masked.Requester, Tool: call.LookupTool(masked.Tool).Name}
}

// findGrant looks for a grant that covers the call, from someone who could answer it today.
func (g *Gate) findGrant(ctx context.Context, a *asking, chat call.Chat, terms store.Terms, ruling policy.Ruling) (store.Grant, bool, error) {
	if !ruling.Grantable || terms.Panel.Quorum > 1 {
		return store.Grant{}, false, nil
	}
	want := grantScope(a.caller.Agent, chat, a.masked)
	want.Digest, want.Session = terms.Digest, a.masked.Session
	grants, err := g.db.GrantsFor(ctx, want)
	for _, grant := range grants {
		if grant.Kind == call.AnswerPattern && !a.assessment.Covers(grant.Covers) {
			continue
		}
		if err := g.lookUp(ctx, lookupMaxAge, grant.Giver); err != nil {
			return grant, false, err
		}
		roster, err := g.db.Refresh(ctx)
		if err != nil {
			return grant, false, err
		}
		if mayGive(terms.Panel, grant.Kind, grant.Giver, roster.RoleOf(grant.Giver)) {
			return grant, true, nil
		}
	}
	return store.Grant{}, false, err
}

func grantHolds(tx *store.Tx, grant store.Grant, panel roles.Panel) bool {
	_, inForce := tx.Grant(grant.ID)
	return inForce && mayGive(panel, grant.Kind, grant.Giver, tx.Roster().RoleOf(grant.Giver))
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
	grant := grantScope(r.Agent, r.Channel, r.Call)
	grant.ID, grant.Kind, grant.Giver = newID()[14:], a.Kind, a.From
	life := min(cmp.Or(a.For, sessionLife), sessionLife)
	switch a.Kind {
	case call.AnswerAlways:
		grant.Digest, grant.Covers = r.Terms.Digest, oneLine(r.Call.Subject(), 200)
		life = min(cmp.Or(a.For, alwaysLife), alwaysLongest)
	case call.AnswerPattern:
		grant.Session, grant.Covers = r.Call.Session, r.Terms.Pattern
	case call.AnswerSession:
		grant.Session = r.Call.Session
	default:
		return time.Time{}
	}
	grant.ExpiresAt = tx.Now.Add(life)
	tx.AddGrant(grant)
	event := grantEvent(audit.GrantCreated, grant, a.From, "until "+grant.ExpiresAt.Format(time.RFC3339))
	event.Request = r.ID
	tx.Audit(event)
	return grant.ExpiresAt
}

func grantEvent(kind audit.Kind, grant store.Grant, actor call.Person, reason string) audit.Event {
	e := change(kind, audit.Info, actor, audit.Detail{
		Grant: grant.ID, Answer: grant.Kind, Tool: grant.Tool, Summary: grant.Covers,
		Requester: grant.Requester, Channel: grant.Channel, Person: grant.Giver, Reason: reason,
	})
	e.Agent = grant.Agent
	return e
}

func auditRevoked(tx *store.Tx, grants []store.Grant, actor call.Person, reason string) {
	for _, grant := range grants {
		tx.Audit(grantEvent(audit.GrantRevoked, grant, actor, reason))
	}
}

// Grants lists the grants in force.
func (g *Gate) Grants(ctx context.Context) ([]store.Grant, error) { return g.db.Grants(ctx) }

// Revoke ends a grant, for an admin or its giver.
func (g *Gate) Revoke(ctx context.Context, actor call.Person, id string) error {
	if id = strings.ToLower(strings.TrimSpace(id)); !isID(id) {
		id = ""
	}
	gave := func(tx *store.Tx) bool {
		grant, found := tx.Grant(id)
		return found && grant.Giver == actor
	}
	return g.asAdminOr(ctx, actor, "revoke a grant", gave, func(tx *store.Tx) error {
		if _, found := tx.Grant(id); !found {
			return refuse(ErrNotFound, "there is no such grant in force; `elfbot grants` lists them")
		}
		auditRevoked(tx, tx.DeleteGrant(id), actor, "")
		return nil
	})
}

// EndSession ends a session's grants, cached verdicts and open requests.
func (g *Gate) EndSession(ctx context.Context, caller Caller, session string) error {
	named := call.Request{Tool: "Notify", Input: call.Input{}, Session: session}
	if err := named.Clean(); err != nil || named.Session == "" {
		return refuse(ErrInvalid, "that is no session's name: a name is 1 to 256 bytes of visible text")
	}
	session = sessionName(named.Session)
	return g.db.Write(ctx, func(tx *store.Tx) error {
		grants, open := tx.DeleteSession(caller.Agent, session), tx.OpenInSession(caller.Agent, session)
		auditRevoked(tx, grants, "", "the session ended")
		for _, r := range open {
			g.end(tx, &r, cancelled("The agent's session ended."))
		}
		if len(grants)+len(open) > 0 {
			tx.Audit(audit.Event{Event: audit.SessionEnded, Severity: audit.Info, Agent: caller.Agent, Detail: audit.Detail{Summary: session}})
		}
		return nil
	})
}
