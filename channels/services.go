// Package channels is what every place that people answer in shares: the text
// of prompts, the reading of answers, chat commands, languages and pacing. The
// packages below it only translate these to and from one platform.
package channels

import (
	"context"
	"log/slog"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/gate/pairing"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/gate/signin"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/store"
)

// Platform is how a chat platform's adapter describes itself to the server.
type Platform struct {
	Name    call.Platform
	Channel gate.Channel
	// Listen hears people until ctx ends. It runs on one replica at a time.
	Listen func(ctx context.Context) error
	// Trouble says why the platform cannot be heard or written to, and is empty if it can.
	Trouble func() string
	// Behind reports whether Listen has yet to hear what was typed while it was not connected.
	Behind func() bool
	Doctor func(ctx context.Context, chats []call.Chat) []doctor.Finding

	Roles      admin.RoleSource                      // nil unless the platform gives people their roles
	Holds      admin.HoldsSource                     // nil unless groups may name the platform's own roles
	InviteLink func(context.Context) (string, error) // nil if a bot needs no invitation
	// PairLink gives a link that pairs whoever opens it. It is nil if the platform has no such links.
	PairLink func(ctx context.Context, code string) (string, error)
}

// Config is the parts of the server that channels use. Every read goes to DB.
type Config struct {
	DB       *store.DB
	Gate     *gate.Gate
	Admin    *admin.Admin
	Pairing  *pairing.Pairing
	SignIns  *signin.SignIns
	Buckets  limits.Buckets
	Language string              // for chats that have not chosen one; empty is English
	Words    func() *reply.Words // asked for each message, so that a reload takes effect
	Log      *slog.Logger
}

// Services is what all channels share. Each is safe for concurrent use.
type Services struct {
	Config
	Renderer *Renderer
	Receiver *Receiver
	Pacer    *Pacer
	Threads  *Threads
}

// NewServices does no I/O.
func NewServices(c Config) *Services {
	renderer, pacer := &Renderer{db: c.DB, language: locale(c.Language)}, newPacer(c.Buckets)
	return &Services{
		Config: c, Renderer: renderer, Pacer: pacer,
		Receiver: &Receiver{Config: c, renderer: renderer, answers: &answers{c}},
		Threads:  &Threads{db: c.DB, pacer: pacer, log: c.Log},
	}
}
