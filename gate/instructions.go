package gate

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// A closing message may wait for a reply, which becomes its agent's next instruction. It is then an open question
// that takes none of a channel's places. Its answer allows nothing, so it has its own two events in the log.

// arrivalLimit is how long an instruction may be on its way before the chat is told that it has not arrived.
const arrivalLimit = 10 * time.Second

// Screener judges an instruction before its agent gets it.
type Screener interface {
	// ScreenInstruction returns the text cleaned, or else ErrNoInstruction or ErrBlocked.
	ScreenInstruction(ctx context.Context, r store.Request, from call.Person, text string) (string, error)
}

// UseScreener must come before Run and before any request.
func (g *Gate) UseScreener(s Screener) { g.screener = s }

// instructors is who may give an agent its next instruction: admins and its owner.
func instructors(agent store.Agent, requester call.Person) roles.Panel {
	return roles.Panel{Approvers: roles.Admins, Quorum: 1, Owner: agent.Owner, AgentOwner: agent.Owner, Requester: requester}
}

// waitsUntil is when an agent's owner comes back, or the last admin if it has no owner. It is zero if they are not away.
func waitsUntil(roster *store.Roster, agent store.Agent, now time.Time) time.Time {
	if agent.Owner == "" {
		return awayUntil(roster, adminsOnly, now)
	}
	if until := roster.Away[agent.Owner]; until.After(now) && roster.RoleOf(agent.Owner).AtLeast(roles.Member) {
		return until
	}
	return time.Time{}
}

// openWait stores a closing message that waits for an instruction, and reports whether there is anyone to wait for.
func (g *Gate) openWait(tx *store.Tx, a *asking, r store.Request, chat call.Chat) bool {
	agent := tx.Roster().Agent(r.Agent)
	if agent == nil || r.Call.Timeout == 0 || r.Call.Session == "" || pauseOf(tx.Roster(), r.Agent) != "" {
		return false
	}
	r.Code, r.Channel, r.CreatedAt = newCode(tx), chat.Channel(), tx.Now
	if r.ExpiresAt = withinOwnTimeout(r, waitsUntil(tx.Roster(), *agent, tx.Now)); r.ExpiresAt.IsZero() {
		return false
	}
	r.Terms.Panel, r.Terms.Question = instructors(*agent, r.Call.Requester), true
	r.Terms.Basis, r.Terms.AgentKey = basisOf(a.rules, a.agent), a.caller.reasonKey().PublicKey().Bytes()
	insertNotice(tx, r, chat)
	g.changed(tx, r)
	return true
}

// endWaits ends a session's wait, since its agent has been heard from and so waits no more.
func (g *Gate) endWaits(tx *store.Tx, agent, session string) {
	for _, r := range tx.OpenInSession(agent, session) {
		if r.Terms.TakesInstruction() {
			g.end(tx, &r, denial(call.ByCancelled, "The agent has gone on."))
		}
	}
}

// demandOnWait is demandOn for a closing message. The rules about calls have no say in it.
func demandOnWait(roster *store.Roster, r store.Request) demand {
	agent := *roster.Agent(r.Agent)
	d := demand{panel: instructors(agent, r.Call.Requester), lasting: true}
	if r.Open() && waitsUntil(roster, agent, time.Now()).IsZero() {
		d.refusal = denial(call.ByCancelled, "The person whom it waited for is back.")
	}
	return d
}

// screenInstruction returns the answer with its words screened, if they are an instruction from someone who may give one.
// Any other answer is left for the transaction to take or refuse.
func (g *Gate) screenInstruction(ctx context.Context, a Answer) (screened Answer, passed bool, err error) {
	r, err := g.db.RequestState(ctx, a.Request)
	if err != nil || !r.Terms.TakesInstruction() || a.Kind == call.AnswerDeny {
		return a, false, nil //nolint:nilerr // the transaction reads the request again, and takes no instruction that has not passed
	}
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return a, false, err
	}
	if agent := roster.Agent(r.Agent); agent == nil || !r.Open() || !instructors(*agent, "").Seats(roster.Someone(a.From)) {
		return a, false, nil
	}
	if r, err = g.db.Request(ctx, r.ID); err == nil {
		a.Reason, err = g.screener.ScreenInstruction(ctx, r, a.From, a.Reason)
	}
	return a, err == nil, err
}

// closeWait gives the event that ends a wait its kind, and arranges what follows from it.
func closeWait(tx *store.Tx, r store.Request, event *audit.Event) {
	event.Event, event.Severity = audit.WaitEnded, audit.Info
	if r.End.Decision != call.Allow {
		markStopped(tx, r.Agent, r.Call.Session)
		return
	}
	event.Event = audit.InstructionGiven
	followUp(tx, r, store.Arrival, tx.Now.Add(arrivalLimit))
}
