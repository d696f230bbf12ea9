package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/store"
)

// A yes that comes after the deadline leaves the request denied, and gives a grant for one use of that exact call.

const lateYesLife = time.Hour

// exactDigest binds all that the person was shown of the call. It is empty if no late yes may cover the call.
func (a *asking) exactDigest() string {
	if a.secrets || a.call.Once || a.call.Dialog == call.DialogByRule || a.assessment.Tool.Kind == call.ForPerson || a.panel().Quorum > 1 {
		return ""
	}
	// The digest holds a whole input already, and of a command all but the description, which an agent words anew each time.
	var input string
	if binding, _ := policy.Binds(a.call); binding != policy.BindsInput && binding != policy.BindsCommand {
		input = a.call.Input.Canonical()
	}
	return HashToken(fmt.Sprintf("%q", []string{
		a.assessment.Digest(), input, a.call.Workspace, a.call.Home, fmt.Sprint(a.call.Links, a.call.Leaving(), a.call.Sandbox == call.SandboxInside),
		a.assessment.Firewall.Reason, a.assessment.AskRule,
	}))
}

// findLateYes returns the one-use grant for the call, if there is one.
func (g *Gate) findLateYes(ctx context.Context, a *asking, scope store.Grant) ([]store.Grant, error) {
	scope.Digest = a.exactDigest()
	if scope.Digest == "" {
		return nil, nil
	}
	found, err := g.db.GrantsFor(ctx, scope)
	found = slices.DeleteFunc(found, func(grant store.Grant) bool {
		return !grant.OneUse() || grant.Digest != scope.Digest || grant.Session != scope.Session
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	lapsed, err := g.findLapsed(ctx, found[:1], a.panel())
	if err != nil || lapsed != "" {
		return nil, err
	}
	return found[:1], nil
}

// takesLate reports whether an answer to an ended request still does something.
func takesLate(roster *store.Roster, r store.Request, a Answer) bool {
	role := roster.RoleOf(a.From)
	if a.Kind == call.AnswerDeny {
		return r.End.By == call.ByTimeout && r.End.Late == call.AnswerAllow && r.Terms.Panel.MayDeny(a.From, role)
	}
	return a.Pointed && r.OffersLateYes() && r.Terms.Panel.MayAllow(a.From, role) && roster.Agent(r.Agent) != nil && pauseOf(roster, r.Agent) == ""
}

// answerLate carries out an answer that takesLate has passed.
func (g *Gate) answerLate(tx *store.Tx, r *store.Request, a Answer) {
	r.End.Late, r.End.LateBy, r.End.GrantUntil = call.AnswerDeny, a.From, time.Time{}
	if a.Kind == call.AnswerDeny {
		voidLateYes(tx, *r, a.From)
	} else {
		r.End.Late, a.Kind, a.For = call.AnswerAllow, call.AnswerAllow, 0
		if again, asked := g.askedAgain(tx, *r, a); asked {
			g.apply(tx, &again, a)
		} else {
			grant := newGrant(*r, a)
			grant.Digest, grant.Session, grant.Covers = r.Terms.Exact, r.Call.Session, audit.Summarize(r.Call.Subject())
			r.End.GrantUntil = storeGrant(tx, grant, lateYesLife)
		}
	}
	tx.AmendEnd(r)
	g.redraw(tx, *r)
}

// askedAgain finds an open request for the same call, which the yes then answers in place of a grant.
func (g *Gate) askedAgain(tx *store.Tx, r store.Request, a Answer) (store.Request, bool) {
	for _, again := range tx.OpenInSession(r.Agent, r.Call.Session) {
		g.endIfLapsed(tx, &again)
		if again.Terms.Exact == r.Terms.Exact && again.Call.Tool == r.Call.Tool && again.Call.Requester == r.Call.Requester &&
			again.Channel == r.Channel && checkAnswer(tx.Roster(), again, a) == nil {
			return again, true
		}
	}
	return store.Request{}, false
}

// voidLateYes lets a no outrank an earlier late yes to the same call.
func voidLateYes(tx *store.Tx, r store.Request, who call.Person) {
	if r.Terms.Exact != "" {
		AuditRevoked(tx, tx.DeleteOneUseGrants(r.Agent, r.Terms.Exact), who, "a later no")
	}
}
