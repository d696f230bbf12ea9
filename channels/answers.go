package channels

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

const (
	// recording is how long a message waits for a prompt that may be showing before the gate knows its id.
	recording = 2 * time.Second
	// codesFor is how long after its end a request's code still gets its outcome.
	codesFor = 10 * time.Minute
)

// Wants reports, without I/O, whether a message could be meant for elfbot.
func (d *Desk) Wants(m Message) bool {
	_, _, isCommand := findCommand(m.Text)
	_, isAnswer := d.words().Parse(m.Text)
	return isCommand || isAnswer || m.ReplyToBot
}

// Hear acts on a message, once however often it is delivered. The response fits f.
func (d *Desk) Hear(ctx context.Context, m Message, f Format) Response {
	if !d.Wants(m) {
		return Response{}
	}
	if d.overLimit(ctx, m.From) {
		return Response{Text: d.language.say("slow_down"), Limited: true}
	}
	var response Response
	_, err := d.Once(ctx, seenKey(m.Chat, m.ID), seenFor, func() (_ string, err error) {
		x := exchange{Desk: d, Message: m, locale: d.locale(ctx, m.Chat), format: f}
		if c, args, ok := findCommand(m.Text); ok {
			response, err = x.run(ctx, c, args)
		} else {
			response, err = x.answer(ctx)
		}
		return "seen", err
	})
	if err != nil {
		return d.failure(ctx, m.Chat, err)
	}
	return response
}

// Press acts on a tap. It takes no claim as Hear does: a tap names its request,
// so two replicas with the same tap decide it once.
func (d *Desk) Press(ctx context.Context, t Tap) Response {
	if d.overLimit(ctx, t.From) {
		return Response{Text: d.language.say("slow_down"), Limited: true}
	}
	response, err := d.press(ctx, t)
	if err != nil {
		return d.failure(ctx, t.Chat, err)
	}
	return response
}

func (d *Desk) press(ctx context.Context, t Tap) (Response, error) {
	kind, id, valid := parseButton(t.Data)
	p, err := d.gate.PromptAt(ctx, t.Chat.Channel(), t.Message)
	if errors.Is(err, gate.ErrNotFound) {
		// The message is not recorded yet, or is a second one left by a send that was retried.
		var here []gate.Prompt
		here, err = d.gate.PromptsIn(ctx, t.Chat.Channel(), time.Now().Add(-time.Minute))
		if i := slices.IndexFunc(here, func(p gate.Prompt) bool { return p.Request.ID == id }); i >= 0 {
			p = here[i]
		}
	}
	if err != nil {
		return Response{}, err
	}
	l := d.locale(ctx, t.Chat)
	if !valid || p.Request.ID != id {
		return Response{Text: l.say("gone")}, nil
	}
	key := seenKey(t.Chat, "tap:"+t.ID)
	if p.Request.Open() {
		if seen, err := d.db.Note(ctx, key); err != nil || seen != "" {
			return Response{}, err
		}
	}
	r, err := d.gate.Answer(ctx, gate.Answer{Request: id, From: t.From, Kind: kind})
	response, err := l.result(r, err)
	// Once the request has ended, a repeat can do nothing and needs no record.
	if err == nil && r.Open() {
		d.Remember(ctx, key, "seen", seenFor)
	}
	return response, err
}

// result puts the gate's answer into words. Only a store failure stays an error.
func (l locale) result(r store.Request, err error) (Response, error) {
	switch {
	case err == nil:
		return Response{Text: l.status(r), Counted: true}, nil
	case errors.Is(err, gate.ErrEnded):
		// Whoever decided is named, and not notified again.
		outcome := l.outcome(r)
		for i := range outcome {
			if outcome[i].Style == Mention {
				outcome[i].Style = Name
			}
		}
		return Response{Text: l.say("already", code(r.Code, uncut), outcome)}, nil
	case errors.Is(err, gate.ErrNotFound):
		return Response{Text: l.say("gone")}, nil
	case errors.Is(err, gate.ErrNotEntitled):
		return Response{Text: l.say("not_entitled")}, nil
	case errors.Is(err, gate.ErrNotOffered):
		return Response{Text: l.say("not_offered")}, nil
	case errors.Is(err, gate.ErrVoted):
		return Response{Text: l.say("voted")}, nil
	}
	return Response{}, err
}

// exchange is one message being handled.
type exchange struct {
	*Desk
	Message
	locale locale
	format Format
}

func (x exchange) tell(id string, args ...Text) (Response, error) {
	return Response{Text: x.locale.say(id, args...)}, nil
}

func (x exchange) answer(ctx context.Context) (Response, error) {
	r, understood := x.words().Parse(x.Text)
	if x.ReplyTo != "" {
		p, err := x.repliedTo(ctx)
		switch {
		case errors.Is(err, gate.ErrNotFound):
			// A code may come in reply to elfbot's own "which?".
			if !x.ReplyToBot || r.Code == "" {
				return Response{}, nil
			}
		case err != nil || !understood && !p.Request.Open():
			return Response{}, err
		case !understood:
			return x.tell("not_understood", code("y", uncut), code("n", uncut))
		case r.Code != "" && r.Code != p.Request.Code:
			return x.askWhich(ctx)
		default:
			return x.submit(ctx, p.Request.ID, r)
		}
	}
	p, verdict, err := x.find(ctx, r)
	switch {
	case err != nil || verdict == reply.Nothing:
		return Response{}, err
	case verdict == reply.Unclear || r.Kind == call.AnswerSession && r.Code == "":
		return x.askWhich(ctx)
	}
	return x.submit(ctx, p.Request.ID, r)
}

func (x exchange) submit(ctx context.Context, request string, r reply.Reply) (Response, error) {
	return x.locale.result(x.gate.Answer(ctx, gate.Answer{Request: request, From: x.From, Kind: r.Kind, Reason: r.Reason, For: r.For}))
}

func (x exchange) repliedTo(ctx context.Context) (gate.Prompt, error) {
	p, err := x.gate.PromptAt(ctx, x.Chat.Channel(), x.ReplyTo)
	if !errors.Is(err, gate.ErrNotFound) || x.ReplyToPerson != "" {
		return p, err
	}
	if _, err := x.recorded(ctx, time.Now()); err != nil {
		return p, err
	}
	return x.gate.PromptAt(ctx, x.Chat.Channel(), x.ReplyTo)
}

func (x exchange) find(ctx context.Context, r reply.Reply) (store.Placed, reply.Verdict, error) {
	typed := reply.Typed{From: x.From, Thread: x.Chat.Thread, At: x.At, Step: x.Step, Seen: time.Now()}
	// At a terminal, a line is stamped as it is typed, with no delay in which the screen could have changed.
	if x.Chat.Platform != call.Console {
		typed.Glance = time.Second
	}
	if r.Code != "" {
		prompts, err := x.db.CopiesIn(ctx, x.Chat.Channel(), typed.Lookback().Add(-codesFor))
		p, verdict := reply.ByCode(prompts, r.Code, typed)
		return p, verdict, err
	}
	prompts, err := x.recorded(ctx, typed.Lookback())
	p, verdict := reply.Bare(prompts, typed)
	return p, verdict, err
}

// recorded lists the channel's prompts, after a short wait for those that were being posted.
func (x exchange) recorded(ctx context.Context, endedSince time.Time) ([]store.Placed, error) {
	for start := time.Now(); ; {
		prompts, err := x.db.CopiesIn(ctx, x.Chat.Channel(), endedSince)
		posting := slices.ContainsFunc(prompts, func(p store.Placed) bool {
			return p.Request.Open() && p.Copy.Message == "" && p.Request.CreatedAt.Before(start)
		})
		if err != nil || !posting || time.Since(start) > recording {
			return prompts, err
		}
		if !ctxtime.Sleep(ctx, poll) {
			return nil, ctx.Err()
		}
	}
}

func (x exchange) askWhich(ctx context.Context) (Response, error) {
	role, err := x.gate.RoleOf(ctx, x.From)
	if err != nil {
		return Response{}, err
	}
	if !role.AtLeast(roles.Member) {
		return x.tell("not_entitled")
	}
	prompts, err := x.gate.PromptsIn(ctx, x.Chat.Channel(), time.Now())
	prompts = slices.DeleteFunc(prompts, func(p gate.Prompt) bool { return p.Copy.Chat.Thread != x.Chat.Thread })
	question := "which"
	if x.Chat.Platform == call.Console {
		question = "which_typed"
	}
	return x.list(append([]Text{x.locale.say(question)}, promptLines(prompts)...)), err
}
