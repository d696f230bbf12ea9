package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// Answer is what a person said to a request.
type Answer struct {
	Request string
	From    call.Person
	Kind    call.Answer
	Reason  string // reaches the agent; for a question with no Options, the answer
	Options []int  // for a question, those chosen, from 1
	// Tick names a tap that only adds its option to the person's choice, or takes it out. Send then answers with that choice.
	Tick    string
	Send    bool
	Pointed bool          // given by a button or a reply, so it may count though it is late
	For     time.Duration // how long a grant lasts; zero for the default
}

// maxReason is far above what a chat message holds.
const maxReason = 64 << 10

// Answer decides a request, or under a quorum counts one vote and leaves it
// open. After the deadline, it may give or void a late yes, which r.End.Late then shows.
// A refused answer is audited too, and with ErrEnded the request is
// returned, so that the loser of a race can be told who won.
func (g *Gate) Answer(ctx context.Context, a Answer) (r store.Request, err error) {
	if len(a.Reason) > maxReason {
		return r, Errorf(ErrInvalid, "the reason is over the limit of %d KiB; shorten it and answer again", maxReason>>10)
	}
	a.Options = inOrder(a.Options)
	if err := g.syncPanel(ctx, a); err != nil {
		return r, err
	}
	a, screened, err := g.screenInstruction(ctx, a)
	if err != nil {
		return r, err
	}
	var refusal error
	err = g.db.Write(ctx, func(tx *store.Tx) error {
		var found bool
		r, found = g.load(tx, a.Request)
		if !found || r.IsNotice() {
			return errNoRequest
		}
		refusal = nil
		if r.End.Lapsed() && g.answerLate(tx, &r, a) {
			return nil
		}
		if a.Send {
			a.Options = r.Terms.TickedBy(a.From)
		}
		refusal = checkAnswer(tx.Roster(), r, a)
		if refusal == nil && r.Terms.TakesInstruction() && a.Kind != call.AnswerDeny && !screened {
			refusal = Errorf(ErrNotEntitled, "the instruction could not be screened; send it again")
		}
		if refusal != nil {
			event := aboutRequest(r, audit.AnswerRefused, audit.Warn)
			event.Actor, event.Answer, event.Reason = a.From, a.Kind, refusal.Error()
			tx.Audit(event)
			return nil
		}
		if a.Tick != "" {
			g.tick(tx, &r, a)
		} else {
			g.apply(tx, &r, a)
		}
		return nil
	})
	if err != nil {
		return store.Request{}, err
	}
	if refusal == nil && r.HoldsGrant(time.Now()) {
		go g.rememberPresence(context.WithoutCancel(ctx), r.Channel, a.From)
	}
	return r, refusal
}

// syncPanel asks the platforms afresh about the roles of everyone whom an answer depends on.
func (g *Gate) syncPanel(ctx context.Context, a Answer) error {
	if !slices.ContainsFunc(call.ChatPlatforms(), g.directory.Maps) && len(g.cfg.Rules().Accepted().GroupRoles()) == 0 {
		return nil
	}
	r, err := g.db.RequestState(ctx, a.Request)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	voters, requester := []call.Person{a.From}, call.Person("")
	if a.Kind != call.AnswerDeny {
		voters, requester = append(voters, r.Votes...), r.Terms.Panel.Requester
	}
	if err := g.directory.SyncRoles(ctx, 0, append(voters, requester)...); err != nil {
		return err
	}
	return g.syncHolds(ctx, 0, r.Terms.Panel, voters...)
}

func checkAnswer(roster *store.Roster, r store.Request, a Answer) error {
	who, panel := roster.Someone(a.From), r.Terms.Panel
	switch {
	case r.End.GrantEnd.UsedBy != "":
		return Errorf(ErrEnded, "the late yes has been used: the agent asked again, and was allowed as request %s", r.End.GrantEnd.UsedBy)
	case !r.Open():
		return Errorf(ErrEnded, "the request has already ended: %s by %s", r.End.Decision, cmp.Or(string(r.End.Approver), string(r.End.By)))
	case !panel.MayDeny(who):
		return Errorf(ErrNotEntitled, "%s (%s) may not answer this request", a.From, who.Role)
	case r.Terms.TakesInstruction() && !panel.Seats(who):
		return Errorf(ErrNotEntitled, "only an admin or the agent's owner may give it an instruction")
	case a.Kind != call.AnswerDeny && !panel.Seats(who):
		return Errorf(ErrNotEntitled, "%s asked for this, and may only refuse it", a.From)
	case a.Kind != call.AnswerDeny && !panel.MayAllow(who) && panel.Quorum > 1:
		return Errorf(ErrNotEntitled, "%s does not count toward this request's quorum of %d: only named people on one platform do, other than the one who asked", a.From, panel.Quorum)
	case a.Kind != call.AnswerDeny && !panel.MayAllow(who):
		return Errorf(ErrNotEntitled, "%s may not allow this, since self_approval is false: only named people on the asker's platform may, other than the requester and the owner", a.From)
	case !r.Terms.Offers(a.Kind) || a.For < 0:
		return Errorf(ErrNotOffered, `%q is not offered, because %s; answer "allow" or "deny"`, a.Kind, whyNotOffered(r, a.Kind))
	case checkOptions(r, a) != nil:
		return checkOptions(r, a)
	case r.Terms.Question && a.Kind != call.AnswerDeny && len(a.Options) == 0 && strings.TrimSpace(a.Reason) == "":
		return Errorf(ErrNotOffered, "this is a question; choose an option, or write an answer")
	case !panel.MayGive(a.Kind, who):
		return Errorf(ErrNotEntitled, "only admins and the agent's owner may allow a pattern, or for a session")
	case a.Kind != call.AnswerDeny && slices.Contains(r.Votes, a.From):
		return ErrVoted
	}
	return nil
}

func whyNotOffered(r store.Request, kind call.Answer) string {
	switch t := r.Terms; {
	case r.Call.Once:
		return "the agent asked for this once only"
	case call.ToolOf(r.Call).Kind == call.ForPerson:
		return "plans, questions and losses take no grant"
	case r.Call.Dialog == call.DialogByRule:
		return "the user's own ask rule matches the call"
	case t.Panel.Quorum > 1:
		return "the request needs a quorum"
	case t.Panel.NoSelfApproval:
		return "self_approval is false"
	case r.IsOwn():
		return "elfbot itself asks"
	case t.FlagRule != "" && t.Mode != call.ModeBypass:
		return "the firewall flagged the call"
	case t.AskRule != "":
		return "an ask rule matches the call"
	case r.Call.IsAct() && !t.Masked:
		return "the courier offers only always, for looking or proposing on the project's own remote, when a running command names it"
	case kind == call.AnswerSession && r.Call.Session == "":
		return "the request names no session"
	case t.Runs != "":
		return "outside the sandbox it would run code that the sandbox can write (" + t.Runs + ")"
	case t.RunsUnchecked:
		return "it leaves the sandbox, and may run code that the sandbox can write"
	case t.Masked:
		return "the call holds a secret"
	case t.Digest == "":
		return "the guardian wants a person to see the call"
	}
	if kind == call.AnswerSession {
		return "a session grant covers neither leaving the sandbox nor acts on other machines"
	}
	return "no narrow pattern fits the call"
}

// apply carries out an answer that checkAnswer has passed.
func (g *Gate) apply(tx *store.Tx, r *store.Request, a Answer) {
	end := store.End{Decision: call.Allow, By: call.ByHuman, Approver: a.From, Answer: a.Kind}
	dropSentTicks(tx, r, a.From, recordWords(&end, *r, a))
	if a.Request != r.ID {
		end.GivenOn = a.Request
	}
	if a.Kind == call.AnswerDeny {
		end.Decision = call.Deny
		overrule(tx, *r, a.From)
		g.end(tx, r, end)
		return
	}
	given := yes{kind: a.Kind, from: []call.Person{a.From}, flag: r.Terms.FlagRule}
	if r.Terms.Panel.Quorum > 1 {
		vote(tx, r, a.From, end.Reason)
		given.from = r.Votes
	}
	if g.demandOn(tx.Roster(), *r).admits(tx.Roster(), given) != nil {
		g.changed(tx, *r) // more must agree
		return
	}
	if others := othersWords(tx, *r, a.From); others != "" && !r.Terms.Question {
		a.Reason = others + a.Reason
		recordWords(&end, *r, a)
	}
	end.Grant, end.GrantUntil = addGrant(tx, *r, a)
	g.end(tx, r, end)
	if r.Terms.Proposal == store.ProposeMember {
		g.directory.MakeMember(tx, a.From, r.Call.Requester)
	}
}

// othersWords gives a line for what each of the other voters wrote beside their yes, with its secrets masked.
func othersWords(tx *store.Tx, r store.Request, last call.Person) (lines string) {
	if len(r.Votes) < 2 {
		return ""
	}
	words := map[call.Person]string{}
	for _, e := range tx.EventsOf(r.ID, audit.VoteCast) {
		_, words[e.Approver], _ = strings.Cut(e.Reason, "\n")
	}
	for _, who := range r.Votes {
		if who != last && words[who] != "" {
			lines += string(who) + ": " + words[who] + "\n"
		}
	}
	return lines
}

// vote counts one consent toward a quorum, and logs the masked words that came with it.
func vote(tx *store.Tx, r *store.Request, who call.Person, words string) {
	dropLapsedVotes(tx, r)
	tx.AddVote(r, who)
	event := aboutRequest(*r, audit.VoteCast, audit.Info)
	event.Approver, event.Reason = who, strings.TrimSpace(fmt.Sprintf("%d must agree\n%s", r.Terms.Panel.Quorum, words))
	tx.Audit(event)
}

func dropLapsedVotes(tx *store.Tx, r *store.Request) (dropped bool) {
	for _, who := range slices.Clone(r.Votes) {
		if !r.Terms.Panel.MayAllow(tx.Roster().Someone(who)) {
			tx.DropVote(r, who)
			dropped = true
		}
	}
	return dropped
}
