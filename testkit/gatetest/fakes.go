package gatetest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/store"
)

// Channel is a chat platform that keeps what each message shows. A chat whose id ends in 9 is a thread of Home.
type Channel struct {
	mu       sync.Mutex
	messages []store.Prompt
	fault    func(context.Context) error
	absent   []call.Person
}

// Leave takes someone out of every chat, and tells nobody.
func (c *Channel) Leave(who call.Person) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.absent = append(c.absent, who)
}

// Find implements gate.Channel. Everyone is there until they leave, and has no name.
func (c *Channel) Find(_ context.Context, _ call.Chat, who call.Person) (gate.Presence, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return gate.Presence{Here: !slices.Contains(c.absent, who)}, nil
}

// Reader implements gate.Channel. A chat whose id is positive is that person's own.
func (c *Channel) Reader(_ context.Context, chat call.Chat) call.Person {
	if strings.HasPrefix(chat.ID, "-") {
		return ""
	}
	return call.PersonOn(chat.Platform, chat.ID)
}

// Fail makes each later Post and Update call fault first, and fail with its error. Nil mends the channel.
func (c *Channel) Fail(fault func(context.Context) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = fault
}

func (c *Channel) try(ctx context.Context) error {
	c.mu.Lock()
	fault := c.fault
	c.mu.Unlock()
	if fault == nil {
		return nil
	}
	return fault(ctx)
}

// Locate implements gate.Channel.
func (c *Channel) Locate(_ context.Context, chat call.Chat) (call.Chat, error) {
	if strings.HasSuffix(chat.ID, "9") {
		return call.Chat{Platform: chat.Platform, ID: Home.ID, Thread: chat.ID}, nil
	}
	return chat, nil
}

// Post implements gate.Channel.
func (c *Channel) Post(ctx context.Context, p store.Prompt) (gate.Posted, error) {
	if err := c.try(ctx); err != nil {
		return gate.Posted{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages = append(c.messages, p)
	return gate.Posted{Chat: p.Delivery.Chat, Message: strconv.Itoa(len(c.messages) - 1), At: time.Now()}, nil
}

// Update implements gate.Channel.
func (c *Channel) Update(ctx context.Context, p store.Prompt) error {
	index, err := strconv.Atoi(p.Delivery.Message)
	if err = errors.Join(err, c.try(ctx)); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages[index] = p
	return nil
}

// Shown lists what a request's prompts show now.
func (c *Channel) Shown(id string) []store.Prompt {
	return slices.DeleteFunc(c.Messages(id), func(p store.Prompt) bool { return !p.Delivery.Purpose.IsPrompt() })
}

// Messages lists all the messages about a request, in the order in which they were posted.
func (c *Channel) Messages(id string) []store.Prompt {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.messages), func(p store.Prompt) bool { return p.Request.ID != id })
}

// Guardian gives the rating that a call names, as in "make rate-high", and no verdict on any other.
type Guardian struct {
	Reviews atomic.Int32
	During  func() // runs in the middle of each review, if set
}

// Review implements gate.Reviewer.
func (g *Guardian) Review(_ context.Context, masked call.Request, _ string) (guardian.Rating, error) {
	g.Reviews.Add(1)
	if g.During != nil {
		g.During()
	}
	for _, risk := range call.Risks {
		if strings.Contains(masked.Subject(), "rate-"+string(risk)) {
			return guardian.Rating{Risk: risk, Reason: "rated " + string(risk)}, nil
		}
	}
	return guardian.Rating{}, errors.New("the model is silent")
}

// CacheKey implements gate.Reviewer.
func (g *Guardian) CacheKey(masked call.Request, _ string) string {
	return gate.HashToken(masked.Subject())
}

// Observer counts what metrics would.
type Observer struct{ Decisions atomic.Int32 }

// Decided implements gate.Observer.
func (o *Observer) Decided(call.Decision, time.Duration) { o.Decisions.Add(1) }
