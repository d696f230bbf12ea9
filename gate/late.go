package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

// A yes that comes after the deadline, or after the courier's caller has given up, leaves the request denied, and gives a grant for one use of that exact call.

const (
	lateYesLife = time.Hour
	// hearingPatience is how long a late yes waits for a platform's backlog, before a person is asked instead.
	hearingPatience = 10 * time.Second
)

// exactDigest binds all that the person was shown of the call. It is empty if no late yes may cover the call.
func (a *asking) exactDigest() string {
	if a.secrets || a.assessment.Code.Possible() || a.call.Once || a.call.Dialog == call.DialogByRule || a.assessment.Tool.Kind == call.ForPerson || a.panel().NamedOnly() {
		return ""
	}
	// The digest holds a whole input already, and of a command all but the description, which an agent words anew each time.
	var input string
	if binding, _ := policy.Binds(a.call); binding != policy.BindsInput && binding != policy.BindsCommand {
		input = policy.WholeInput(a.call)
	}
	return HashToken(fmt.Sprintf("%q", []string{
		a.assessment.Digest(), input, a.call.Workspace, a.call.Home, fmt.Sprint(a.call.Links, a.call.Leaving(), a.call.Sandbox == call.SandboxInside),
		a.assessment.Firewall.Reason, a.assessment.AskRule,
	}))
}

// findLateYes returns the one-use grant for the call, if there is one that holds.
func (g *Gate) findLateYes(ctx context.Context, a *asking, chat call.Chat) ([]store.Grant, error) {
	scope := a.grantScope(chat)
	if scope.Digest = a.exactDigest(); scope.Digest == "" {
		return nil, nil
	}
	found, err := g.db.GrantsFor(ctx, scope)
	found = slices.DeleteFunc(found, func(grant store.Grant) bool {
		return !grant.OneUse() || grant.Digest != scope.Digest || grant.Session != scope.Session
	})
	if err != nil || len(found) == 0 || !g.awaitBacklog(ctx, chat.Platform) {
		return nil, err
	}
	if lapsed, err := g.findLapsed(ctx, a, found[:1]); err != nil || lapsed != "" {
		return nil, err
	}
	return found[:1], nil
}

// awaitBacklog reports whether all that was typed on the platform has been heard, and waits a little for that.
// After a restart, a no may be waiting there.
func (g *Gate) awaitBacklog(ctx context.Context, platform call.Platform) bool {
	ctx, cancel := context.WithTimeout(ctx, hearingPatience)
	defer cancel()
	for behind := g.behind[platform]; behind != nil && behind(); {
		if !ctxtime.Sleep(ctx, 50*time.Millisecond) {
			return false
		}
	}
	return true
}

// useUpLateYes deletes the one-use grant among those that allowed a request, and records the use where it was given.
func useUpLateYes(tx *store.Tx, grants []store.Grant, request string) {
	for _, grant := range grants {
		if grant.OneUse() {
			tx.DeleteGrant(grant.ID)
			recordGrantEnd(tx, grant, store.GrantEnd{UsedBy: request})
		}
	}
}

// answerLate carries out an answer to a request that has lapsed, and reports whether it changed what may run.
func (g *Gate) answerLate(tx *store.Tx, r *store.Request, a Answer) (counted bool) {
	if a.Kind == call.AnswerDeny {
		return g.refuseLate(tx, r, a.From)
	}
	if !a.Pointed || !r.OffersLateYes() {
		return false
	}
	d := g.demandOn(tx.Roster(), *r)
	d.lastNo = latest(store.LastNo(sameCall(r.Agent, r.Call)).Get(tx).Time(), store.RestoredAt.Get(tx).Time()) // a restore may have lost a no
	if d.admits(tx.Roster(), yes{kind: call.AnswerAllow, from: []call.Person{a.From}, flag: r.Terms.FlagRule, since: r.CreatedAt, standing: true}) != nil {
		return false
	}
	r.End.Late, r.End.LateBy, a.Kind, a.For = call.AnswerAllow, a.From, call.AnswerAllow, 0
	if again, asked := g.askedAgain(tx, *r, a); asked {
		g.apply(tx, &again, a)
		r.End.GrantEnd = store.GrantEnd{At: tx.Now, UsedBy: again.ID}
		event := aboutRequest(*r, audit.LateYesUsed, audit.Info)
		event.Actor, event.Answer, event.UsedBy = a.From, a.Kind, again.ID
		tx.Audit(event)
	} else {
		grant := newGrant(*r, a)
		grant.Digest, grant.Session, grant.Covers = r.Terms.Exact, r.Call.Session, audit.Summarize(r.Call.Subject())
		r.End.GrantUntil = storeGrant(tx, grant, lateYesLife)
	}
	tx.AmendEnd(r)
	g.redraw(tx, *r)
	return true
}

// refuseLate records a no to a lapsed request, and reports whether it took back a yes.
func (g *Gate) refuseLate(tx *store.Tx, r *store.Request, who call.Person) (tookBack bool) {
	if !r.Terms.Panel.MayDeny(tx.Roster().Someone(who)) {
		return false
	}
	voided := overrule(tx, *r, who)
	*r, _ = tx.Request(r.ID)
	switch {
	case slices.ContainsFunc(voided, func(grant store.Grant) bool { return grant.Request == r.ID }):
		r.End.Late, r.End.LateBy, r.End.GrantUntil = call.AnswerDeny, who, time.Time{}
	case r.HoldsLateYes(tx.Now):
		r.End.GrantEnd.At = tx.Now // its grant went before such ends were recorded
	case r.OffersLateYes():
		r.End.LateNoBy = who
	default:
		return voided != nil
	}
	tx.AmendEnd(r)
	g.redraw(tx, *r)
	return voided != nil
}

// askedAgain finds an open request for the same call, which the yes then answers in place of a grant.
func (g *Gate) askedAgain(tx *store.Tx, r store.Request, a Answer) (store.Request, bool) {
	for _, again := range tx.OpenInSession(r.Agent, r.Call.Session) {
		g.bringUpToDate(tx, &again)
		if again.Terms.Exact == r.Terms.Exact && again.Call.Tool == r.Call.Tool && again.Call.Requester == r.Call.Requester &&
			again.Channel == r.Channel && checkAnswer(tx.Roster(), again, a) == nil {
			return again, true
		}
	}
	return store.Request{}, false
}

// overrule lets a no outrank the earlier yeses to the same call: late ones, and an Always
// that its own prompt could have given. It returns the grants that it ended.
func overrule(tx *store.Tx, r store.Request, who call.Person) []store.Grant {
	const why = "a later no"
	ended := voidLateYeses(tx, r, who, why)
	if r.Terms.Digest != "" {
		always := tx.DeleteGrantsLike(lastingGrant(r, Answer{Kind: call.AnswerAlways}))
		RecordRevoked(tx, always, who, why)
		ended = append(ended, always...)
	}
	return ended
}

// voidLateYeses ends the late yeses to a request's call, in any session or chat, and bars new ones on the prompts posted so far.
func voidLateYeses(tx *store.Tx, r store.Request, who call.Person, why string) (ended []store.Grant) {
	if r.IsOwn() {
		return nil
	}
	name := sameCall(r.Agent, r.Call)
	store.LastNo(name).Put(tx, store.MomentOf(tx.Now), keepEnded)
	for _, grant := range tx.OneUseGrants(r.Agent) {
		given, found := tx.Request(grant.Request)
		if grant.Digest == r.Terms.Exact || found && sameCall(given.Agent, given.Call) == name {
			ended = append(ended, tx.DeleteGrant(grant.ID)...)
		}
	}
	RecordRevoked(tx, ended, who, why)
	return ended
}
