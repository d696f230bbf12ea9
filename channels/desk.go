// Package channels is what every place that people answer in shares: the text
// of prompts, the reading of answers, chat commands, languages and pacing. The
// packages below it only translate these to and from one platform.
package channels

import (
	"context"
	"log/slog"
	"time"

	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/store"
)

// Limiter holds the rate limits that replicas share.
type Limiter interface {
	// Allow takes a token and returns zero, or says how long to wait for one.
	Allow(ctx context.Context, key string, l store.Limit) time.Duration
}

// Config is what a Desk needs.
type Config struct {
	Gate     *gate.Gate
	DB       *store.DB
	Limiter  Limiter
	Language string              // for chats that have not chosen one; empty is English
	Words    func() *reply.Words // asked for each message, so that a reload takes effect
	Log      *slog.Logger
}

// Desk is the services that all channels share. Each is safe for concurrent use.
type Desk struct {
	Renderer *Renderer
	Receiver *Receiver
	Pacer    *Pacer
	Threads  *Threads
	Chats    *Chats
	Notes    *Notes
	Log      *slog.Logger
}

// NewDesk does no I/O.
func NewDesk(c Config) *Desk {
	notes := &Notes{db: c.DB, log: c.Log}
	locks := &locks{db: c.DB, notes: notes}
	renderer := &Renderer{notes: notes, language: locale(c.Language)}
	pacer := newPacer(c.Limiter)
	return &Desk{
		Renderer: renderer,
		Receiver: &Receiver{
			gate: c.Gate, notes: notes, locks: locks, renderer: renderer, limiter: c.Limiter, log: c.Log,
			answers: &answers{gate: c.Gate, db: c.DB, notes: notes, words: c.Words},
		},
		Pacer:   pacer,
		Threads: &Threads{notes: notes, locks: locks, pacer: pacer, log: c.Log},
		Chats:   &Chats{gate: c.Gate, notes: notes, log: c.Log},
		Notes:   notes,
		Log:     c.Log,
	}
}
