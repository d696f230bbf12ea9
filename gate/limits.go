package gate

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// countEvery is how often repeated 429s become one audit row.
const countEvery = 5 * time.Second

// refusals counts 429s, so that a flood of requests is no flood of rows.
type refusals struct {
	mu     sync.Mutex
	counts map[refusal]int // present once the first of a kind is being logged
}

// refusal leaves out the requester, whom a flooding agent could vary without end.
type refusal struct {
	agent, channel string
	by             call.Cause
}

func (g *Gate) agentLimit() store.Limit {
	return store.Limit{Rate: g.cfg.RateLimit, Per: time.Second, Burst: 4 * g.cfg.RateLimit}
}

func (g *Gate) agentLimitText() string {
	return fmt.Sprintf("This agent is over its limit of %d requests a second (ELFBOT_RATE_LIMIT).", g.cfg.RateLimit)
}

func limitEvent(id, agent string, requester call.Person, by call.Cause, reason string) audit.Event {
	return audit.Event{Event: audit.RateLimited, Severity: audit.Warn, Request: id, Agent: agent, Detail: audit.Detail{
		Decision: call.Deny, By: by, Reason: reason, Requester: requester, Count: 1,
	}}
}

func (a *asking) overLimit(by call.Cause, reason string) audit.Event {
	e := limitEvent(a.id, a.caller.Agent, a.call.Requester, by, reason)
	if a.masked.Tool != "" {
		e.Tool, e.Summary = call.LookupTool(a.masked.Tool).Name, oneLine(a.masked.Subject(), 200)
	}
	return e
}

// turnAway gives a 429. The first of a kind is committed before it is returned; repeats are counted.
func (g *Gate) turnAway(ctx context.Context, event audit.Event, retryAfter time.Duration) (call.Decision, error) {
	kind := refusal{agent: event.Agent, channel: event.Channel, by: event.By}
	g.refusals.mu.Lock()
	count, repeat := g.refusals.counts[kind]
	if repeat {
		count++
	}
	g.refusals.set(kind, count)
	g.refusals.mu.Unlock()
	if !repeat {
		if err := g.db.Record(ctx, event); err != nil {
			return call.Decision{}, err
		}
	}
	d := decisionOf(event)
	d.RetryAfter = retryAfter
	g.announce(ctx, event.Agent, d, 0)
	return d, nil
}

func (r *refusals) set(kind refusal, count int) {
	if r.counts == nil {
		r.counts = map[refusal]int{}
	}
	r.counts[kind] = count
}

func (g *Gate) flushRefusals(ctx context.Context) error {
	g.refusals.mu.Lock()
	counts := g.refusals.counts
	g.refusals.counts = nil
	g.refusals.mu.Unlock()
	var events []audit.Event
	for kind, count := range counts {
		if count > 0 {
			event := limitEvent("", kind.agent, "", kind.by, "More refusals like the last one.")
			event.Channel, event.Count = kind.channel, count
			events = append(events, event)
		}
	}
	err := g.db.Record(ctx, events...)
	if err != nil {
		g.refusals.mu.Lock()
		defer g.refusals.mu.Unlock()
		for kind, count := range counts {
			g.refusals.set(kind, g.refusals.counts[kind]+count)
		}
	}
	return err
}
