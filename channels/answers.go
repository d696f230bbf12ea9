package channels

import (
	"context"
	"errors"
	"slices"
	"strings"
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

// answers finds the request that a tap or a typed word means, and gives the gate the answer.
type answers struct{ Config }

func (a *answers) tapped(ctx context.Context, t Tap, l locale) (Response, error) {
	answer, valid := parseButton(t.Data)
	answer.From, answer.Pointed = t.From, true
	p, err := a.DB.PromptAt(ctx, t.Chat.Channel(), t.Message)
	if errors.Is(err, gate.ErrNotFound) && a.awaitPosts(ctx, t.Chat) == nil {
		p, err = a.DB.PromptAt(ctx, t.Chat.Channel(), t.Message)
	}
	if errors.Is(err, gate.ErrNotFound) {
		// The message is still not recorded, or is a second one left by a send that was retried.
		var here []store.Prompt
		here, err = a.DB.PromptsIn(ctx, t.Chat.Channel(), time.Now().Add(-time.Minute))
		if i := slices.IndexFunc(here, func(p store.Prompt) bool { return p.Request.ID == answer.Request }); i >= 0 {
			p = here[i]
		}
	}
	if err != nil {
		return Response{}, err
	}
	if !valid || p.Request.ID == "" || p.Request.ID != answer.Request || slices.Max(append(answer.Options, 0)) > len(p.Request.Call.Options()) && p.Request.Open() {
		return Response{Text: l.say("gone")}, nil
	}
	seen := store.Seen(t.Chat, "tap:"+t.ID)
	if mayChange(p.Request) {
		if repeat, err := seen.Read(ctx, a.DB); err != nil || repeat {
			return Response{}, err
		}
	}
	if answer.Options != nil && p.Request.Call.TakesSeveral() {
		answer.Tick = "tap:" + t.ID
	}
	r, err := a.Gate.Answer(ctx, answer)
	response, err := l.result(r, err)
	if response.Counted && answer.Tick != "" {
		response.Text = l.ownTicks(r, t.From)
	}
	if err == nil && mayChange(r) {
		seen.Remember(ctx, a.DB, true, seenFor)
	}
	return response, err
}

// mayChange reports whether an answer could still do something. If not, a repeated tap needs no record.
func mayChange(r store.Request) bool { return r.Open() || r.End.Lapsed() }

// result puts the gate's answer into words. Only a store failure stays an error.
func (l locale) result(r store.Request, err error) (Response, error) {
	switch {
	case err == nil && r.End.Lapsed():
		// That is not what the person may think it is, so it is said.
		return Response{Text: l.outcome(r)}, nil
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
	case errors.Is(err, gate.ErrNoneTicked):
		return Response{Text: l.say("none_ticked")}, nil
	case errors.Is(err, gate.ErrNotOffered):
		return Response{Text: l.say("not_offered")}, nil
	case errors.Is(err, gate.ErrVoted):
		return Response{Text: l.say("voted")}, nil
	}
	return Response{}, err
}

func (a *answers) typed(ctx context.Context, x exchange) (Response, error) {
	r, understood := a.Words().Parse(x.Text)
	named, text := reply.AfterCode(x.Text)
	if x.ReplyTo != "" {
		request, err := a.repliedTo(ctx, x)
		switch {
		case err == nil:
			return a.replied(ctx, x, request)
		case !errors.Is(err, gate.ErrNotFound):
			return Response{}, err
		case !x.ReplyToBot || r.Code == "" && named == "":
			// Only a code counts, in reply to elfbot's own "which?".
			return Response{}, nil
		}
	}
	if !understood {
		return a.namedQuestion(ctx, x, named, text)
	}
	if below, overheard, err := a.overheard(ctx, x, r); err != nil || overheard && r.Reason != "" {
		return Response{}, err
	} else if overheard {
		return a.hint(ctx, x, below.Request.ID+":"+string(x.From), x.explainBareWord(below.Request))
	}
	p, match, err := a.find(ctx, x, r)
	if err == nil && (match == reply.Nothing || match == reply.Unclear && r.Code != "") {
		var granted []store.Prompt
		if granted, err = a.grantsMeant(ctx, x, r); len(granted) > 0 {
			return a.takeBack(ctx, x, granted)
		}
	}
	switch {
	case err != nil:
		return Response{}, err
	case match == reply.Nothing:
		return a.stray(ctx, x)
	case match == reply.Unclear || r.Kind == call.AnswerSession && r.Code == "":
		return a.askWhich(ctx, x)
	}
	// A terminal has neither buttons nor replies, so a code is how one points there.
	return a.submit(ctx, x, p.Request, r, x.Chat.Platform == call.Console && r.Code != "")
}

// howToRevoke says that a request's lasting grant is still in force, and what ends it. It is empty if there is none.
func (l locale) howToRevoke(r store.Request) Text {
	if r.End.Late != "" || !r.HoldsGrant(time.Now()) {
		return nil
	}
	command := "/revoke " + r.End.Grant
	if r.End.Grant == "" { // it was given before its id was kept here
		command = "/grants " + r.ID
	}
	return l.say("how_revoke", code(r.Code, uncut), code(command, uncut))
}

func (x exchange) explainBareWord(below store.Request) Response {
	if below.Terms.Question {
		return x.explainQuestion(below)
	}
	if below.Terms.ByButtonOnly() {
		return Response{Text: x.locale.say("button_only")}
	}
	return Response{Text: x.locale.say("bare_word", code(strings.TrimSpace(x.Text)+" "+below.Code, subjectLimit))}
}

// takeBack voids the late yeses among these requests, if the sender may, and says how to revoke the other grants.
func (a *answers) takeBack(ctx context.Context, x exchange, granted []store.Prompt) (Response, error) {
	var lines []Text
	for _, p := range granted {
		if p.Request.End.Late == "" {
			lines = append(lines, x.locale.howToRevoke(p.Request))
			continue
		}
		r, err := a.Gate.Answer(ctx, gate.Answer{Request: p.Request.ID, From: x.From, Kind: call.AnswerDeny})
		if err == nil {
			lines = append(lines, join(" · ", code(r.Code, uncut), x.locale.afterwards(r)))
		} else if !gate.IsCallerError(err) {
			return Response{}, err
		}
	}
	return x.list(lines), nil
}

// replied acts on a reply to one of a request's messages.
func (a *answers) replied(ctx context.Context, x exchange, request store.Request) (Response, error) {
	r, understood := a.Words().Parse(x.Text)
	switch {
	case request.Terms.Question:
		return a.repliedToQuestion(ctx, x, request)
	case request.IsNotice() || !understood && !request.Open() && !request.OffersLateYes():
		return a.strayReply(ctx, x, request)
	case request.Terms.ByButtonOnly() && request.Open():
		return x.tell("button_only")
	case !understood:
		return x.tell("not_understood", x.locale.word("allow"), x.locale.word("deny"))
	case r.Code != "" && r.Code != request.Code:
		return a.askWhich(ctx, x)
	}
	return a.submit(ctx, x, request, r, true)
}

func (a *answers) submit(ctx context.Context, x exchange, request store.Request, r reply.Reply, pointed bool) (Response, error) {
	// Only a refusal with its code declines a question. Any other word could be meant as its answer.
	if request.Terms.Question && request.Open() && (r.Kind != call.AnswerDeny || r.Code == "") {
		return x.explainQuestion(request), nil
	}
	if request.Terms.ByButtonOnly() && request.Open() {
		return x.tell("button_only")
	}
	after, err := a.Gate.Answer(ctx, gate.Answer{Request: request.ID, From: x.From, Kind: r.Kind, Reason: r.Reason, For: r.For, Pointed: pointed})
	response, failure := x.locale.result(after, err)
	if r.Kind == call.AnswerDeny && errors.Is(err, gate.ErrEnded) {
		response.Text = join("\n", response.Text, x.locale.howToRevoke(after))
	}
	return response, failure
}

// repliedTo finds the request whose prompt, or whose attached file, the message replies to.
func (a *answers) repliedTo(ctx context.Context, x exchange) (store.Request, error) {
	p, err := a.DB.PromptAt(ctx, x.Chat.Channel(), x.ReplyTo)
	if !errors.Is(err, gate.ErrNotFound) || x.ReplyToPerson != "" {
		return p.Request, err
	}
	if err := a.awaitPosts(ctx, x.Chat); err != nil {
		return store.Request{}, err
	}
	if id := store.FileRequest(x.Chat, x.ReplyTo).Recall(ctx, a.DB); id != "" {
		return a.DB.Request(ctx, id)
	}
	p, err = a.DB.PromptAt(ctx, x.Chat.Channel(), x.ReplyTo)
	return p.Request, err
}

func (a *answers) find(ctx context.Context, x exchange, r reply.Reply) (store.Prompt, reply.Match, error) {
	typed := x.typed()
	if r.Code != "" {
		prompts, err := a.DB.PromptsIn(ctx, x.Chat.Channel(), typed.Lookback().Add(-codesFor))
		p, match := reply.ByCode(prompts, r.Code, typed)
		return p, match, err
	}
	prompts, err := a.recorded(ctx, x.Chat, typed.Lookback())
	p, match := reply.Bare(slices.DeleteFunc(slices.Clone(prompts), func(p store.Prompt) bool { return p.Request.Terms.ByButtonOnly() }), typed)
	if match == reply.Nothing {
		p, match = reply.Bare(prompts, typed) // its sender is told to tap
	}
	// The word may be meant for a prompt in another thread, but nothing says that its writer saw one.
	if match == reply.Nothing && x.StrayThread && slices.ContainsFunc(prompts, func(p store.Prompt) bool { return p.Request.Open() }) {
		match = reply.Unclear
	}
	if err != nil || match != reply.Found {
		return p, match, err
	}
	messages, err := a.DB.MessagesIn(ctx, x.Chat.Channel(), p.Request.CreatedAt.Add(-reply.Quiet))
	if reply.Rivalled(p, messages, typed) {
		match = reply.Unclear
	}
	return p, match, err
}

// recorded lists the channel's prompts, once those that were being posted are recorded.
func (a *answers) recorded(ctx context.Context, chat call.Chat, endedSince time.Time) ([]store.Prompt, error) {
	if err := a.awaitPosts(ctx, chat); err != nil {
		return nil, err
	}
	return a.DB.PromptsIn(ctx, chat.Channel(), endedSince)
}

func (a *answers) awaitPosts(ctx context.Context, chat call.Chat) error {
	for start := time.Now(); ; {
		posting, err := a.DB.Posting(ctx, chat)
		if err != nil || !posting || time.Since(start) > recording {
			return err
		}
		if !ctxtime.Sleep(ctx, poll) {
			return ctx.Err()
		}
	}
}

func (a *answers) askWhich(ctx context.Context, x exchange) (Response, error) {
	role, err := a.Admin.RoleOf(ctx, x.From)
	if err != nil {
		return Response{}, err
	}
	if !role.AtLeast(roles.Member) {
		return x.tell("not_entitled")
	}
	prompts, err := a.DB.PromptsIn(ctx, x.Chat.Channel(), time.Now())
	prompts = slices.DeleteFunc(prompts, func(p store.Prompt) bool { return !x.StrayThread && p.Delivery.Chat.Thread != x.Chat.Thread })
	question := "which"
	if x.Chat.Platform == call.Console {
		question = "which_typed"
	}
	return x.list(append([]Text{x.locale.say(question)}, x.locale.promptLines(prompts)...)), err
}
