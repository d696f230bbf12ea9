package channels

import (
	"context"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// Renderer writes prompts in each chat's language.
type Renderer struct {
	notes    *Notes
	language locale // for chats that have not chosen one
}

// Card writes a prompt in its chat's language.
func (r *Renderer) Card(ctx context.Context, p gate.Prompt, f Format, hearing Hearing) Card {
	return render(p, r.locale(ctx, p.Copy.Chat), f, hearing)
}

// Status is one line that names a prompt and gives its outcome, for a channel that cannot redraw it.
func (r *Renderer) Status(ctx context.Context, p gate.Prompt) Text {
	l := r.locale(ctx, p.Copy.Chat)
	return join(" ", code(p.Request.Code, uncut), l.status(p.Request))
}

func (l locale) status(r store.Request) Text {
	if r.Open() {
		return l.tally(r)
	}
	return l.outcome(r)
}

func languageKey(chat call.Chat) string { return "language:" + chat.Channel().String() }

func (r *Renderer) locale(ctx context.Context, chat call.Chat) locale {
	if chosen := r.notes.Recall(ctx, languageKey(chat)); chosen != "" {
		return locale(chosen)
	}
	return r.language
}

// About describes a command in the server's language.
func (r *Renderer) About(c Command) string { return r.language.say("about_" + c.Name).String() }
