// Package channels is what every place that people answer in shares: the text
// of prompts, the reading of answers, chat commands, languages and pacing. The
// packages below it only translate these to and from one platform.
package channels

import (
	"context"
	"log/slog"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/roles"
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

// Desk stands between the gate and the channels. It is safe for concurrent use.
type Desk struct {
	gate     *gate.Gate
	db       *store.DB
	limiter  Limiter
	language locale
	words    func() *reply.Words
	log      *slog.Logger
	pacer    pacer
}

// NewDesk does no I/O.
func NewDesk(c Config) *Desk {
	return &Desk{
		gate: c.Gate, db: c.DB, limiter: c.Limiter, language: locale(c.Language), words: c.Words, log: c.Log,
		pacer: pacer{chats: map[call.Chat]*traffic{}},
	}
}

// Message is something that a person typed, or a command that they picked.
// Channels pass on no forward, no edit, and nothing from a bot or an anonymous sender.
type Message struct {
	ID      string // the same each time that the platform delivers it
	Chat    call.Chat
	From    call.Person
	Text    string        // without mentions of the bot
	At      time.Time     // by the platform's clock
	Step    time.Duration // how far the platform may have rounded At down
	Private bool          // only the sender will see the response

	ReplyTo       string      // the message that it replies to, if any
	ReplyToBot    bool        // that message is known to be elfbot's
	ReplyToPerson call.Person // who wrote that message, if a person did
}

// Tap is the press of a button.
type Tap struct {
	ID      string
	Chat    call.Chat
	Message string // empty if the platform does not say
	From    call.Person
	Data    string
}

// Response is what to tell the person. The zero Response is silence.
type Response struct {
	Text    Text
	Counted bool // the answer was taken, which the prompt will show, so Text need not be sent
	Limited bool // the person is over their limit, so Text must not be sent as a message

	// Whisper goes to the person in private, before Text. If it cannot, Otherwise replaces Text.
	Whisper, Otherwise Text
}

// Worth reports whether the response deserves a message of its own.
func (r Response) Worth() bool { return len(r.Text) > 0 && !r.Counted && !r.Limited }

// Deliver passes any Whisper to whisper, and returns what to say in the open.
func (r Response) Deliver(whisper func(Text) error) Text {
	if len(r.Whisper) > 0 && whisper(r.Whisper) != nil {
		return r.Otherwise
	}
	return r.Text
}

// Card writes a prompt in its chat's language.
func (d *Desk) Card(ctx context.Context, p gate.Prompt, f Format, hearing Hearing) Card {
	return render(p, d.locale(ctx, p.Copy.Chat), f, hearing)
}

// Status is one line that names a prompt and gives its outcome, for a channel that cannot redraw it.
func (d *Desk) Status(ctx context.Context, p gate.Prompt) Text {
	l := d.locale(ctx, p.Copy.Chat)
	return join(" ", code(p.Request.Code, uncut), l.status(p.Request))
}

func (l locale) status(r store.Request) Text {
	if r.Open() {
		return l.tally(r)
	}
	return l.outcome(r)
}

func languageKey(chat call.Chat) string { return "language:" + chat.Channel().String() }

func (d *Desk) locale(ctx context.Context, chat call.Chat) locale {
	if chosen := d.Recall(ctx, languageKey(chat)); chosen != "" {
		return locale(chosen)
	}
	return d.language
}

// Recall reads a fact that replicas share and that a prompt can do without. It is empty if the store fails.
func (d *Desk) Recall(ctx context.Context, key string) string {
	value, err := d.db.Note(ctx, key)
	if err != nil {
		d.log.Debug("reading a note", "key", key, "error", err)
	}
	return value
}

// Remember stores a fact for Recall: for ttl, or for good if ttl is zero.
func (d *Desk) Remember(ctx context.Context, key, value string, ttl time.Duration) {
	// What has been done is recorded even during a shutdown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := d.db.SetNote(ctx, key, value, ttl); err != nil {
		d.log.Warn("storing a note", "key", key, "error", err)
	}
}

// Spend waits for a token from a limit that replicas share, and fails only when ctx ends.
func (d *Desk) Spend(ctx context.Context, key string, l store.Limit) error {
	return waitFor(ctx, func() time.Duration { return d.limiter.Allow(ctx, key, l) })
}

// Open lists the open prompts on a platform, oldest first.
func (d *Desk) Open(ctx context.Context, platform call.Platform) ([]gate.Prompt, error) {
	all, err := d.gate.OpenPrompts(ctx)
	var here []gate.Prompt
	for _, p := range all {
		if p.Copy.Chat.Platform == platform {
			here = append(here, p)
		}
	}
	return here, err
}

// Move follows a chat to its new id. It does nothing for a chat that elfbot does not serve.
func (d *Desk) Move(ctx context.Context, from, to call.Chat) error {
	if served, err := d.gate.Serves(ctx, from); err != nil || !served {
		return err
	}
	if chosen := d.Recall(ctx, languageKey(from)); chosen != "" {
		d.Remember(ctx, languageKey(to), chosen, 0)
	}
	d.log.Info("following a chat to its new id", "from", from, "to", to)
	return d.gate.MoveChat(ctx, from, to)
}

var (
	// anyone is slow enough that a guest cannot use up a Telegram group's 20 messages a minute for long.
	anyone = store.Limit{Rate: 6, Per: time.Minute, Burst: 20}
	// trusted is what members and admins get on top of that.
	trusted = store.Limit{Rate: 10, Per: time.Second, Burst: 100}
)

func (d *Desk) overLimit(ctx context.Context, who call.Person) bool {
	if who.Operator() || d.limiter.Allow(ctx, "person:"+string(who), anyone) == 0 {
		return false
	}
	if d.limiter.Allow(ctx, "trusted:"+string(who), trusted) > 0 {
		return true
	}
	role, err := d.gate.RoleOf(ctx, who)
	return err != nil || !role.AtLeast(roles.Member)
}

func (d *Desk) failure(ctx context.Context, chat call.Chat, err error) Response {
	if ctx.Err() != nil {
		return Response{}
	}
	d.log.Error("handling a message", "chat", chat, "error", err)
	return Response{Text: d.language.say("failed")}
}
