package gate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// This file sees to it that someone who is away hears once of each time that a session stops.

// markStopped notes that a session's latest stop needs no more telling.
func markStopped(tx *store.Tx, agent, session string) {
	if session != "" {
		store.Stopped(agent, session).Put(tx, store.MomentOf(tx.Now), settings.MaxTimeout)
	}
}

// stopIsKnown reports whether the chat knows why a session has done nothing since its last call: it was told, or has a prompt open.
func stopIsKnown(tx *store.Tx, agent, session string, lastCall time.Time) bool {
	stopped := store.Stopped(agent, session).Get(tx)
	return stopped != "" && !stopped.Time().Before(lastCall) || len(tx.OpenInSession(agent, session)) > 0
}

// showsWork reports whether an event leaves its session at work: a call was decided, or an instruction given.
func showsWork(e audit.Event) bool {
	return e.Session != "" && e.Call != nil && e.Decision != "" && e.Event != audit.WaitEnded
}

// lastCall is when a session last showed work; zero if not within the hour.
func (g *Gate) lastCall(ctx context.Context, agent, session string) (time.Time, error) {
	for e, err := range g.db.Search(ctx, audit.Filter{Agent: agent, Session: session, Since: time.Now().Add(-time.Hour)}) {
		if err != nil || showsWork(e) {
			return e.Time, err
		}
	}
	return time.Time{}, nil
}

// quietWatch follows the log while someone is away, for sessions that stop and tell no hook.
type quietWatch struct {
	gate *Gate
	read int64                     // the last row read
	last map[[2]string]audit.Event // the latest work of each agent's sessions
}

func (w *quietWatch) look(ctx context.Context) error {
	now, limit := time.Now(), w.gate.cfg.QuietAfter
	if !slices.ContainsFunc(slices.Collect(maps.Values(w.gate.db.Roster().Away)), now.Before) {
		clear(w.last)
		w.read = 0 // so that the next absence finds those sessions again
		return nil
	}
	// Reading from twice the limit back finds what fell quiet during a restart, or just before someone left.
	for e, err := range w.gate.db.Search(ctx, audit.Filter{After: w.read, Since: now.Add(-2 * limit), Forward: true}) {
		if err != nil {
			return err
		}
		if w.read = e.Seq; showsWork(e) {
			e.Call.Input = nil // it may be large
			w.last[[2]string{e.Agent, e.Session}] = e
		}
	}
	var failed error
	maps.DeleteFunc(w.last, func(_ [2]string, e audit.Event) bool {
		if now.Sub(e.Time) < limit {
			return false
		}
		err := w.gate.tellQuiet(ctx, e)
		failed = errors.Join(failed, err)
		return err == nil
	})
	return failed
}

// tellQuiet tells a session's chat that nothing has followed this event, if someone there is away and does not know why.
func (g *Gate) tellQuiet(ctx context.Context, last audit.Event) error {
	roster := g.db.Roster()
	agent := roster.Agent(last.Agent)
	if agent == nil || pauseOf(roster, last.Agent) != "" {
		return nil
	}
	text := last.Tool + ": " + last.Summary
	if last.Event == audit.InstructionGiven {
		text = audit.Summarize(last.Reason)
	}
	a := &asking{id: NewID(), caller: Caller{Agent: last.Agent}, rules: g.cfg.Rules()}
	a.masked = call.Request{
		Tool: call.NoticeTool, Input: call.TextInput("text", text),
		Workspace: last.Call.Workspace, Session: last.Session, Requester: last.Requester, Chat: last.Call.Chat, Origin: last.Call.Origin,
	}
	a.call, a.rights = a.masked, rightsOf(roster, a.rules, *agent, last.Requester)
	r := a.notice(call.NoticeQuiet)
	if awayUntil(roster, r.Terms.Panel, time.Now()).IsZero() {
		return nil
	}
	var err error
	if a.named, err = g.namedChat(ctx, a, roster); IsCallerError(err) {
		return nil // the chat is no longer the agent's
	} else if err != nil {
		return err
	}
	chat := g.route(ctx, a)
	return g.db.Do(ctx, func(tx *store.Tx) {
		if !stopIsKnown(tx, r.Agent, last.Session, last.Time) {
			g.postNotice(tx, r, chat)
		}
	})
}
