package channels

import (
	"context"
	"errors"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Receiver takes people's messages and taps. It limits their rate, drops
// repeats, and passes the rest on as answers or as commands.
type Receiver struct {
	Config
	answers  *answers
	renderer *Renderer
}

const (
	// oldest is the age past which a message is not acted on.
	oldest     = 24 * time.Hour
	retryPause = 250 * time.Millisecond
	// seenFor outlasts that, so that no message is acted on twice.
	seenFor = oldest + time.Hour
)

// addressed reports whether a message is a command or could be an answer.
func (r *Receiver) addressed(m Message) bool {
	_, _, isCommand := findCommand(m.Text)
	_, isAnswer := r.Words().Parse(m.Text)
	named, _ := reply.AfterCode(m.Text)
	return m.From != "" && (m.ReplyToBot || !m.Attachment && (isCommand || isAnswer || named != ""))
}

// Hear acts on a message, once however often it is delivered. The response fits f.
func (r *Receiver) Hear(ctx context.Context, m Message, f Format) (response Response) {
	if time.Since(m.At) >= oldest {
		return Response{}
	}
	r.DB.LearnName(ctx, m.From, m.Name)
	switch {
	case r.addressed(m):
		// A repeat uses up nobody's limit, or reading a backlog would.
		if store.Seen(m.Chat, m.ID).Recall(ctx, r.DB) {
			return Response{}
		}
		response = r.act(ctx, m, f)
	case m.From != "" && m.ReplyTo == "" && (m.Private || m.Chat.Thread != ""):
		// Talk uses up nobody's limit, and is told of no failure.
		response, _ = r.answers.stray(ctx, exchange{Message: m, locale: r.renderer.locale(ctx, m.Chat), format: f})
	}
	// If talk went unrecorded, a later bare word would count, so this outlasts a brief outage of the store.
	for talk := !response.Counted && r.isTalk(m); talk; {
		talk = r.answers.recordTalk(ctx, m) != nil && ctxtime.Sleep(ctx, retryPause)
	}
	response.Text = named(ctx, r.DB, response.Text, f)
	return response
}

// act carries out a command or an answer.
func (r *Receiver) act(ctx context.Context, m Message, f Format) Response {
	if overLimit(ctx, r.Config, m.From) {
		return r.slowDown(m.Chat)
	}
	c, args, isCommand := findCommand(m.Text)
	var response Response
	act := func() (seen bool, err error) {
		restored, err := store.RestoredAt.Read(ctx, r.DB)
		if err != nil || m.At.Add(m.Step).Before(restored.Time()) {
			return true, err // it may have been acted on, by a record that the restore lost
		}
		x := exchange{Message: m, locale: r.renderer.locale(ctx, m.Chat), format: f}
		if isCommand {
			response, err = invocation{exchange: x, Config: r.Config}.run(ctx, c, args)
		} else {
			response, err = r.answers.typed(ctx, x)
		}
		return true, err
	}
	for {
		_, err := once(ctx, r.DB, store.Seen(m.Chat, m.ID), seenFor, act)
		if err == nil {
			return response
		}
		// Whoever pauses may not be watching for a failure, and pausing twice does no harm.
		if c.Name != "pause" || !ctxtime.Sleep(ctx, retryPause) {
			return r.failure(ctx, m.Chat, err)
		}
	}
}

// Press acts on a tap. It takes no lock as Hear does: a tap names its request,
// so two replicas with the same tap decide it once.
func (r *Receiver) Press(ctx context.Context, t Tap, f Format) Response {
	if overLimit(ctx, r.Config, t.From) {
		return r.slowDown(t.Chat)
	}
	r.DB.LearnName(ctx, t.From, t.Name)
	response, err := r.answers.tapped(ctx, t, r.renderer.locale(ctx, t.Chat))
	if err != nil {
		return r.failure(ctx, t.Chat, err)
	}
	response.Text = named(ctx, r.DB, response.Text, f)
	return response
}

func (r *Receiver) slowDown(chat call.Chat) Response {
	return Response{Text: r.renderer.lastLocale(chat).say("slow_down"), Limited: true}
}

var (
	// anyone is slow enough that a guest cannot use up a Telegram group's 20 messages a minute for long.
	anyone = store.Limit{Rate: 6, Per: time.Minute, Burst: 20}
	// trusted is what members and admins get on top of that.
	trusted = store.Limit{Rate: 10, Per: time.Second, Burst: 100}
)

func overLimit(ctx context.Context, c Config, who call.Person) bool {
	if who.Operator() || c.Buckets.Allow(ctx, "person:"+string(who), anyone) == 0 {
		return false
	}
	if c.Buckets.Allow(ctx, "trusted:"+string(who), trusted) > 0 {
		return true
	}
	role, err := c.Admin.RoleOf(ctx, who)
	return err != nil || !role.AtLeast(roles.Member)
}

func (r *Receiver) failure(ctx context.Context, chat call.Chat, err error) Response {
	if errors.Is(ctx.Err(), context.Canceled) {
		return Response{}
	}
	r.Log.Error("handling a message", "chat", chat, "error", err)
	return Response{Text: r.renderer.lastLocale(chat).say("failed")}
}

// exchange is one message being handled.
type exchange struct {
	Message
	locale locale
	format Format
}

func (x exchange) tell(id string, args ...Text) (Response, error) {
	return Response{Text: x.locale.say(id, args...)}, nil
}
