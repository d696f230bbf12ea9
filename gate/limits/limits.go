// Package limits holds the rate limits on agents and requesters, and logs the 429s that follow from them.
package limits

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// CountEvery is how often repeated 429s should become one audit row.
const CountEvery = 5 * time.Second

// Buckets are token buckets that replicas share.
type Buckets interface {
	// Allow takes a token and returns zero, or says how long to wait for one.
	Allow(ctx context.Context, key string, limit store.Limit) time.Duration
}

// Limits is safe for concurrent use once its fields are set.
type Limits struct {
	Buckets          Buckets
	DB               *store.DB
	CallsPerSecond   int // for each agent
	PromptsPerMinute int // for each requester

	mu      sync.Mutex
	repeats map[kind]int // present once the first of a kind is being logged
}

// kind leaves out the requester, whom a flooding agent could vary without end.
type kind struct {
	agent, channel string
	by             call.Cause
}

// Excess says which limit a call is over.
type Excess struct {
	By      call.Cause
	Reason  string
	Wait    time.Duration
	Channel string // the channel that is full, if that is the cause
}

// Call counts one of an agent's calls. Like Prompt and Text, it returns nil while the limit holds.
func (l *Limits) Call(ctx context.Context, agent string) *Excess {
	limit := store.Limit{Rate: l.CallsPerSecond, Per: time.Second, Burst: 4 * l.CallsPerSecond}
	return l.take(ctx, "agent:"+agent, limit, "This agent", "requests a second (ELFBOT_RATE_LIMIT)")
}

// Report counts one of an agent's reports of changes. They have a bucket of their own, so that they cost it no calls.
func (l *Limits) Report(ctx context.Context, agent string) *Excess {
	limit := store.Limit{Rate: l.CallsPerSecond, Per: time.Second, Burst: 4 * l.CallsPerSecond}
	return l.take(ctx, "reports:"+agent, limit, "This agent", "reports a second (ELFBOT_RATE_LIMIT)")
}

// Prompt counts a prompt for a requester, or for an agent that names none.
func (l *Limits) Prompt(ctx context.Context, asker string) *Excess {
	limit := store.Limit{Rate: l.PromptsPerMinute, Per: time.Minute, Burst: l.PromptsPerMinute}
	return l.take(ctx, "prompts:"+asker, limit, asker, "prompts a minute (ELFBOT_PROMPT_LIMIT)")
}

// Text counts a text that is screened for a requester.
func (l *Limits) Text(ctx context.Context, requester call.Person) *Excess {
	limit := store.Limit{Rate: l.PromptsPerMinute, Per: time.Minute, Burst: max(20, l.PromptsPerMinute)}
	return l.take(ctx, "texts:"+string(requester), limit, string(requester), "messages a minute (ELFBOT_PROMPT_LIMIT)")
}

func (l *Limits) take(ctx context.Context, key string, limit store.Limit, who, unit string) *Excess {
	wait := l.Buckets.Allow(ctx, key, limit)
	if wait == 0 {
		return nil
	}
	return &Excess{By: call.ByRateLimit, Wait: wait, Reason: fmt.Sprintf("%s is over the limit of %d %s.", who, limit.Rate, unit)}
}

// Refuse turns an event that names a request into a 429. The first of a kind is committed
// before it is returned. Repeats are counted, so that a flood of requests is no flood of rows.
func (l *Limits) Refuse(ctx context.Context, event audit.Event, excess *Excess) (call.Decision, error) {
	event.Event, event.Severity, event.Count = audit.RateLimited, audit.Warn, 1
	event.Decision, event.By, event.Reason, event.Channel = call.Deny, excess.By, excess.Reason, excess.Channel
	if !l.countIfRepeat(kind{agent: event.Agent, channel: event.Channel, by: event.By}) {
		if err := l.DB.Record(ctx, event); err != nil {
			return call.Decision{}, err
		}
	}
	d := event.AsDecision()
	d.RetryAfter = excess.Wait
	return d, nil
}

func (l *Limits) countIfRepeat(k kind) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.repeats == nil {
		l.repeats = map[kind]int{}
	}
	count, repeat := l.repeats[k]
	if repeat {
		count++
	}
	l.repeats[k] = count
	return repeat
}

// RecordCounts logs the repeats that were counted since the last time. It keeps them if it fails.
func (l *Limits) RecordCounts(ctx context.Context) error {
	l.mu.Lock()
	repeats := l.repeats
	l.repeats = map[kind]int{}
	l.mu.Unlock()
	var events []audit.Event
	for k, count := range repeats {
		if count > 0 {
			events = append(events, audit.Event{Event: audit.RateLimited, Severity: audit.Warn, Agent: k.agent, Detail: audit.Detail{
				Decision: call.Deny, By: k.by, Reason: "More refusals like the last one.", Channel: k.channel, Count: count,
			}})
		}
	}
	err := l.DB.Record(ctx, events...)
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		for k, count := range repeats {
			l.repeats[k] += count
		}
	}
	return err
}
