package gate

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

func prompts(placed []store.Placed, err error) ([]Prompt, error) {
	found := make([]Prompt, len(placed))
	for i, p := range placed {
		found[i] = Prompt{Request: p.Request, Copy: p.Copy}
	}
	return found, err
}

// PromptsIn lists a channel's prompts that are open or ended since then, oldest first, posted or not.
func (g *Gate) PromptsIn(ctx context.Context, channel call.Chat, endedSince time.Time) ([]Prompt, error) {
	return prompts(g.db.CopiesIn(ctx, channel, endedSince))
}

// PromptAt finds the prompt that a message shows, or gives ErrNotFound.
func (g *Gate) PromptAt(ctx context.Context, channel call.Chat, message string) (Prompt, error) {
	p, err := g.db.CopyAt(ctx, channel, message)
	return Prompt{Request: p.Request, Copy: p.Copy}, err
}

// OpenPrompts lists the prompts of all open requests, oldest first.
func (g *Gate) OpenPrompts(ctx context.Context) ([]Prompt, error) {
	return prompts(g.db.OpenCopies(ctx))
}

// OpenRequests lists up to limit open requests, the most urgent first, with or without a prompt.
func (g *Gate) OpenRequests(ctx context.Context, limit int) ([]store.Request, error) {
	return g.db.OpenRequests(ctx, limit)
}

// Request finds a request that was put to a person, or gives ErrNotFound.
func (g *Gate) Request(ctx context.Context, id string) (store.Request, error) {
	if !isID(id) {
		return store.Request{}, errNoRequest
	}
	return g.db.Request(ctx, id)
}
